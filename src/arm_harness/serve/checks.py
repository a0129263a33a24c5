"""What can be said about a server's settings before any client comes."""

import ipaddress
import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import urlsplit

from arm_harness.arbiter.store import Store
from arm_harness.brief import Brief
from arm_harness.errors import BadInput, one_line
from arm_harness.programs.patches.hooks import load_hooks
from arm_harness.run.students import foreign_profile, make_generator
from arm_harness.serve.client import ClientError, ClientRequest
from arm_harness.serve.plant import REVIEWS_PER_ANSWER
from arm_harness.serve.vla_eval_wire import RUNNER_TIMEOUT_S
from arm_harness.settings.schema import Settings
from arm_harness.student.requests import key_text
from arm_harness.teacher.prices import check_budget

_SIMULATOR_ONLY = (
    "task",
    "env",
    "episodes",
    "drive",
    "program",
    "disturb",
    "transport",
    "realtime",
    "hardware",
)


def check_settings(settings: Settings) -> None:
    """Raises BadInput for what cannot work, or would be ignored, behind a server."""
    student, serve, defaults = settings.student, settings.serve, Settings()
    for name in _SIMULATOR_ONLY:
        if getattr(settings, name) != getattr(defaults, name):
            raise BadInput(f"the setting `{name}` does not apply to serve, whose client runs its own world")
    if student.backend == "builtin":
        raise BadInput("serve needs your policy: give --upstream URL, or set student.backend")
    if settings.teacher.provider == "builtin" and settings.asks_teacher:
        raise BadInput(
            "the built-in teacher knows only our own simulator: set teacher.provider, "
            "or give --review never to record without reviews"
        )
    if student.backend == "openpi" and serve.wire != "openpi" and not student.profile:
        raise BadInput(
            f"an openpi policy needs student.profile, to name its inputs for a {serve.wire} client"
        )
    if student.chunk_steps and serve.wire == "openpi":
        raise BadInput("an openpi client decides itself how many rows it runs: give --rows, not chunk_steps")
    upstream = urlsplit(student.url)
    if student.is_served and upstream.port == serve.port and _is_loopback(upstream.hostname or ""):
        raise BadInput(f"the policy is at port {serve.port} too; give serve another with --port")
    check_budget(settings.teacher, settings.budget)
    _check_files(settings)
    # A keep-out zone would see an empty path, and let everything through.
    if settings.patch and make_generator(settings, foreign_profile(settings)).opaque:
        raise BadInput("--patch needs a student.profile that says where the tools are")


def cautions(settings: Settings) -> Iterator[str]:
    serve = settings.serve
    if not _is_loopback(serve.host):
        yield f"whoever can reach {serve.host} can use your policy and your teacher: the wire has no login"
    longest_s = REVIEWS_PER_ANSWER * (settings.teacher.timeout_s + settings.student.timeout_s)
    if serve.wire == "vla-eval" and settings.asks_teacher and longest_s > RUNNER_TIMEOUT_S:
        yield (
            f"vla-eval gives up on an answer after {RUNNER_TIMEOUT_S:g} s, but the teacher may take longer: "
            f"set server.timeout to {math.ceil(longest_s)} in vla-eval's config"
        )
    profile = foreign_profile(settings)
    if profile and make_generator(settings, profile).opaque:
        yield f"profile {profile.name} does not say where the tools are, so the teacher has no motions"


def check_request(settings: Settings, task: str, request: ClientRequest) -> None:
    """Raises ClientError if the teacher would have to judge without the pictures or the task."""
    if not settings.asks_teacher:
        return
    contents, needs_both = request.contents, settings.teacher.provider != "python"
    left_out = f"; left out: {one_line(', '.join(map(key_text, contents.left_out)), 200) or 'nothing'}"
    if contents.unread:
        raise ClientError(f"{one_line(key_text(contents.unread[0]))} cannot be read as a picture")
    if needs_both and not (contents.pictures or request.views):
        raise ClientError(f"the teacher would be blind: the request has no picture{left_out}")
    if needs_both and not (contents.instruction or task):
        raise ClientError(
            f"the teacher would be told no task: send `prompt`, or set serve.instruction{left_out}"
        )


def _check_files(settings: Settings) -> None:
    """Each episode opens these anew, and would fail its client on any that is unusable."""
    load_hooks(settings.patch, Brief.of_instruction(settings.serve.instruction))
    store = Store(Path(settings.store))
    store.keys()
    if not settings.frozen:
        store.check_writable()
    if settings.evidence.enabled:
        try:
            Path(settings.out).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=settings.out).close()
        except OSError as error:
            raise BadInput(f"cannot record under {settings.out}: {error.strerror}") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
