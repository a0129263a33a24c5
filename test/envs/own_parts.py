"""Students, teachers and scorers as a user would write them."""

import numpy as np

from arm_harness.teacher.replies import Verdict


class Constant:
    rows = ((5.0,), (5.0,))

    def reset(self):
        pass

    def infer(self, observation):
        return np.array(self.rows)


class Backwards(Constant):
    rows = ((-1.0,),)


class Idle(Constant):
    rows = ((1.0,),) * 10


class TooWide(Constant):
    rows = ((1.0, 1.0),)


class Balancer(Constant):
    def infer(self, observation):
        _, speed, angle, turning = observation.state
        return np.array([[1.0 if 0.1 * speed + angle + 0.5 * turning > 0 else 0.0]])


class Forwards:
    """Corrects every step backwards, and needs the corridor's picture."""

    def answer(self, request):
        picture = request.observation.image("top").rgb
        assert picture.shape == (8, 16, 3) and picture[0, 0].tolist() == [200, 0, 0]
        fits = bool(request.proposal.rows.min() > 0)
        return Verdict(
            stage="walk",
            contact=False,
            last_outcome="ok",
            fits_goal=fits,
            evidence="forwards is the way",
            decision="approve" if fits else "correct",
            correction_rows=() if fits else ((1.0,),),
        )


def arrived(observation):
    return bool(observation.state[0] == 5)
