from volley.envs.traffic.simulator import SCENARIOS
def make(env, count, seed):
    return SCENARIOS[env.name](env.arguments, count, seed)
