"""An evaluation as openpi's users write it: one connection, some rows of each chunk, no word of episodes.

For each address given, it prints one JSON line: each episode's success and the hand's path.
"""

import json
import sys

from openpi_client.action_chunk_broker import ActionChunkBroker
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from reach import INSTRUCTION, MAX_STEPS, Reach

ROWS = 5


def evaluate(world, url):
    policy = ActionChunkBroker(WebsocketClientPolicy(url), action_horizon=ROWS)
    for layout in range(3):
        policy.reset()
        state, success, hand = world.reset(layout), False, []
        while not success and len(hand) < MAX_STEPS:
            picture = world.picture() if len(hand) % ROWS == 0 else None
            action = policy.infer({"image": picture, "state": state, "prompt": INSTRUCTION})["actions"]
            state, success = world.step(action)
            hand.append(state[:3].tolist())
        yield {"success": success, "hand": hand}


if __name__ == "__main__":
    reach = Reach()
    for address in sys.argv[1:]:
        print(json.dumps(list(evaluate(reach, address))))
