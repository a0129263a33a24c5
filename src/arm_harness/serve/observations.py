"""A client's request as the pictures and the state that the arbiter and the teacher see."""

from arm_harness.errors import unknown_name
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage
from arm_harness.serve.client import ClientError, ClientRequest
from arm_harness.serve.views import VIEWS_KEY
from arm_harness.student.inputs import turned_over
from arm_harness.student.profile import Profile
from arm_harness.student.requests import read_request, short_name


def images_of(request: ClientRequest, profile: Profile | None) -> tuple[CameraImage, ...]:
    """The policy's. Those that a profile lists take its camera's name, and are turned upright again."""
    pictures = request.contents.pictures
    cameras = {}
    matched = _match_pictures(list(pictures), profile) if profile else {}
    for name, rgb in pictures.items():
        if profile and name in matched:
            wanted = profile.images[matched[name]]
            cameras[wanted.camera] = turned_over(rgb, wanted)
        else:
            cameras.setdefault(name, rgb)
    return tuple(CameraImage.uncalibrated(name, rgb) for name, rgb in cameras.items())


def teachers_images(request: ClientRequest, profile: Profile | None) -> tuple[CameraImage, ...]:
    """The policy's, with what the client sent for the teacher in their place or beside them."""
    pictures = {image.name: image.rgb for image in images_of(request, profile)}
    calibrations = {each.camera: each.calibration for each in profile.images.values()} if profile else {}
    for name, view in request.views.items():
        if view.rgb is None and name not in pictures:
            raise ClientError(f"{VIEWS_KEY}: {unknown_name('camera', name, pictures)}")
        pictures[name] = pictures[name] if view.rgb is None else view.rgb
        calibrations[name] = view.calibration or calibrations.get(name)
    return tuple(
        known.image(name, rgb) if (known := calibrations.get(name)) else CameraImage.uncalibrated(name, rgb)
        for name, rgb in pictures.items()
    )


def state_of(request: ClientRequest, profile: Profile | None) -> Floats:
    """A request that has the profile's own keys is read in the profile's order."""
    if profile and profile.state and profile.state.keys() <= request.fields.keys():
        return read_request({index: request.fields[key] for index, key in enumerate(profile.state)}).state
    return request.contents.state


def _match_pictures(names: list[str], profile: Profile) -> dict[str, str]:
    """The profile's key for each picture: by the key's name, by its camera's, and the rest in order."""
    matched: dict[str, str] = {}
    for key, wanted in profile.images.items():
        for name in (short_name(key), wanted.camera):
            if name in names and name not in matched:
                matched[name] = key
                break
    names_left = [name for name in names if name not in matched]
    keys_left = [key for key in profile.images if key not in matched.values()]
    return matched | dict(zip(names_left, keys_left, strict=False))
