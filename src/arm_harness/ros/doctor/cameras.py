"""The doctor's checks of a camera: topic, QoS, rate, encoding, calibration and TF."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from arm_harness.errors import ArmFault
from arm_harness.observation import CameraImage, Pixels
from arm_harness.ros.doctor.arm import longest_gap_s, unheard
from arm_harness.ros.doctor.finding import Finding
from arm_harness.ros.doctor.survey import Survey
from arm_harness.ros.wire import images
from arm_harness.ros.wire.convert import nanoseconds


def check_camera(survey: Survey, name: str) -> Generator[Finding, None, CameraImage | None]:
    """Returns the camera's picture, if there is a usable one."""
    rgb = yield from _check_image(survey, name)
    if rgb is None:
        return None
    if name in survey.infos:
        return (yield from _check_calibration(survey, name, rgb))
    yield Finding(f"{name} calibration", "skip", "the profile says that it has none")
    return CameraImage.uncalibrated(name, images.shrunk(rgb, survey.node.settings.hardware.image_px))


def _check_image(survey: Survey, name: str) -> Generator[Finding, None, Pixels | None]:
    topic, wiring, key = survey.images[name], survey.robot.ros.camera(name), f"ros.cameras.{name}"
    finding = unheard(survey, f"{name} image", topic, f"{key}.image")
    if finding:
        yield finding
        return None
    if wiring.qos == "reliable" and not (topic.reliable and survey.infos.get(name, topic).reliable):
        detail = "it publishes best-effort, unheard as reliable"
        yield Finding(f"{name} QoS", "fail", detail, f"set {key}.qos to auto")
    else:
        yield Finding(f"{name} QoS", "ok", "reliable" if topic.reliable else "best-effort")
    yield _rate(survey, name)
    try:
        rgb = images.decode(topic.last)
    except ArmFault as fault:
        yield Finding(f"{name} encoding", "fail", str(fault), "have the camera's driver publish rgb8 or bgr8")
        return None
    encoding = topic.last.format if wiring.compressed else topic.last.encoding
    detail = f"{rgb.shape[1]}x{rgb.shape[0]} {encoding}"
    if rgb.min() == rgb.max():
        yield Finding(f"{name} encoding", "warn", f"{detail}, blank", "check the lens cap and the exposure")
    else:
        yield Finding(f"{name} encoding", "ok", detail)
    return rgb


def _check_calibration(
    survey: Survey, name: str, rgb: Pixels
) -> Generator[Finding, None, CameraImage | None]:
    info, check = survey.infos[name], f"{name} calibration"
    finding = unheard(survey, check, info, f"ros.cameras.{name}.info")
    if finding:
        yield replace(finding, fix=f"{finding.fix}; or give the camera `calibrated: false`")
        return None
    rectified, longest_px = survey.robot.ros.camera(name).rectified, survey.node.settings.hardware.image_px
    try:
        rgb, matrix = images.pinhole(rgb, info.last, rectified, longest_px)
    except ArmFault as fault:
        fix = "calibrate it at this size with camera_calibration, and set its driver's camera_info_url"
        yield Finding(check, "fail", str(fault), fix)
        return None
    yield Finding(check, "ok", f"focal length {matrix[0, 0]:.0f} px")
    frame, stamp_ns = info.last.header.frame_id, nanoseconds(survey.images[name].last.header.stamp)
    try:
        image = CameraImage(name, rgb, matrix, survey.frames.pose(survey.robot.base_frame, frame, stamp_ns))
    except ArmFault as fault:
        fix = "publish the camera's pose, as found by a hand-eye calibration, on /tf_static"
        yield Finding(f"{name} TF", "fail", str(fault), fix)
        return None
    yield _view(survey, image, frame)
    return image


def _rate(survey: Survey, name: str) -> Finding:
    topic, limits = survey.images[name], survey.node.settings.hardware
    gap_s, detail = longest_gap_s(survey, topic.arrivals_s), f"{topic.rate_hz:.0f} Hz"
    if gap_s > limits.image_timeout_s:
        fix = f"raise its frame rate, or hardware.image_timeout_s from {limits.image_timeout_s:g}"
        return Finding(f"{name} rate", "fail", f"no new image for {gap_s:.2f} s", fix)
    if topic.rate_hz * limits.max_skew_s < 1:
        fix = f"raise it to {1 / limits.max_skew_s:.0f} Hz or more, or chunks will stop to wait for images"
        return Finding(f"{name} rate", "warn", detail, fix)
    return Finding(f"{name} rate", "ok", detail)


def _view(survey: Survey, image: CameraImage, frame: str) -> Finding:
    """A camera's body frame taken for its optical frame turns the view by a right angle."""
    limits = survey.robot.limits
    low_m, high_m = limits.workspace_low_m, limits.workspace_high_m
    x_m, y_m = np.meshgrid(np.linspace(low_m[0], high_m[0], 25), np.linspace(low_m[1], high_m[1], 25))
    pixels, depths_m = image.project(np.column_stack([x_m.ravel(), y_m.ravel(), np.full(x_m.size, low_m[2])]))
    height, width = image.rgb.shape[:2]
    share = np.mean((depths_m > 0) & ((pixels >= 0) & (pixels < (width, height))).all(axis=1))
    if share:
        return Finding(f"{image.name} TF", "ok", f"{frame} sees {share:.0%} of the workspace's table")
    fix = "CameraInfo must name the optical frame: x right, y down, z forward"
    return Finding(f"{image.name} TF", "warn", f"by TF, {frame} sees none of the workspace's table", fix)
