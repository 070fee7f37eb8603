"""Policies that play some agents of a batch.

A seat is one agent of one match. It is played either by the caller, and is then a learner's, or by a policy.
"""
