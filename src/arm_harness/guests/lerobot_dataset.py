"""Writes a LeRobot data set for the harness, with LeRobot's own writer."""

from typing import Any

from harness_wire import serve
from lerobot.datasets.lerobot_dataset import LeRobotDataset


class Dataset:
    def check(self) -> None:
        """Answering shows that LeRobot is installed."""

    def create(self, root: str, repo_id: str, fps: int, robot_type: str, features: dict[str, Any]) -> None:
        features = {key: each | {"shape": tuple(each["shape"])} for key, each in features.items()}
        self._dataset = LeRobotDataset.create(repo_id, fps, features, root=root, robot_type=robot_type)

    def add_frame(self, frame: dict[str, Any]) -> None:
        self._dataset.add_frame(frame)

    def save_episode(self) -> None:
        self._dataset.save_episode(parallel_encoding=False)

    def finalize(self) -> None:
        self._dataset.finalize()


if __name__ == "__main__":
    serve(Dataset())
