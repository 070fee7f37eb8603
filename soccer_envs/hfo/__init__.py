"""RoboCup 2D's Half Field Offense."""
