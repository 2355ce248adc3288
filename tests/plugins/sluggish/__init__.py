"""MAPPO with a learner that is far slower than its actors."""
