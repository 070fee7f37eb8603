"""VecEnv wrappers that change what a run's networks see, and become part of the policy that it exports."""
