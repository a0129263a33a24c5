"""Settings under `doors.`, for a model that drives the arm itself."""

from arm_harness.settings.files import Section


class DoorSettings(Section):
    pass
