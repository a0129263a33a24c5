"""Keeps two graphs on one host from serving each other's goals. It imports no ROS.

A claim is a bound socket, so the kernel frees it however its process ends.
"""

import errno
import hashlib
import os
import socket

from arm_harness.errors import BadInput, Fault

DOMAIN_VARIABLE = "ARM_HARNESS_DOMAIN_ID"
_DOMAINS = range(50, 101)  # above 101, DDS ports meet Linux's ephemeral ones
_PORTS_A_DOMAIN = 250
_claims: list[socket.socket] = []


def claim_domain() -> int:
    """A ROS domain for a simulated run. It stays ours until `release_domains` or our exit."""
    chosen = os.environ.get(DOMAIN_VARIABLE)
    if chosen:
        if not (chosen.isascii() and chosen.isdigit() and int(chosen) <= 232):
            raise BadInput(f"{DOMAIN_VARIABLE} must be a number from 0 to 232, not {chosen!r}")
        if not _claim(int(chosen)):
            raise BadInput(f"another run is using {DOMAIN_VARIABLE}={chosen}: end it, or choose another")
        return int(chosen)
    for domain in _DOMAINS:
        # The user's own domain is where a real driver may appear.
        if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_empty(domain) and _claim(domain):
            return domain
    raise Fault(f"ROS domains {_DOMAINS[0]} to {_DOMAINS[-1]} are all in use: set {DOMAIN_VARIABLE}")


def release_domains() -> None:
    while _claims:
        _claims.pop().close()


def _claim(domain: int) -> bool:
    """Holding the domain's last port is the claim."""
    claim = _bound(domain, _PORTS_A_DOMAIN - 1)
    if claim:
        _claims.append(claim)
    return claim is not None


def _is_empty(domain: int) -> bool:
    """A domain's first participants listen on the even ports from 10 up."""
    for port in range(10, 30, 2):
        probe = _bound(domain, port)
        if probe is None:
            return False
        probe.close()
    return True


def _bound(domain: int, port: int) -> socket.socket | None:
    holder = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        holder.bind(("127.0.0.1", 7400 + _PORTS_A_DOMAIN * domain + port))
    except (OSError, OverflowError):
        holder.close()
        return None
    return holder


def claim_node(domain: int, name: str) -> socket.socket:
    """A node's full name, until the socket is closed. Only Linux has the abstract addresses for it."""
    claim = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        claim.bind(f"\0arm-harness/{domain}/{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            claim.close()
            raise BadInput(f"{name} is already running in ROS domain {domain}: end that run first") from error
    return claim
