"""Keeps the graph on this machine, and finds a ROS domain that nobody else is using."""

import contextlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from pace_core.errors import PaceError
from pace_core.site import Site

# The controller obeys any target that reaches it, so by default nothing can reach it from the network.
# A discovery range of LOCALHOST would still listen on every interface; SYSTEM_DEFAULT leaves it to the profile.
LOOPBACK_ENVIRONMENT = {
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("loopback.xml")),
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "ROS_LOCALHOST_ONLY": "",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}

# These domains' ports lie above Linux's ephemeral range, and people seldom choose them.
PRIVATE_DOMAINS = range(215, 233)


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """A ROS domain id that is not the user's, has no node on this machine, and is reserved while the context lasts."""
    for domain in PRIVATE_DOMAINS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        # The kernel frees an abstract socket's name with its process, however that ends.
        with socket.socket(socket.AF_UNIX) as reservation:
            if _binds(reservation, f"\0pace-ros-domain-{domain}") and _is_empty(domain):
                yield domain
                return
    raise PaceError(f"ROS domains {PRIVATE_DOMAINS[0]} to {PRIVATE_DOMAINS[-1]} are all in use: stop another demo")


def _is_empty(domain: int) -> bool:
    """Each DDS participant binds one of its domain's discovery ports, which RTPS fixes at 7410 + 250 d + 2 i."""
    first_port = 7410 + 250 * domain
    for port in range(first_port, first_port + 64, 2):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            if not _binds(probe, ("127.0.0.1", port)):
                return False
    return True


def _binds(endpoint: socket.socket, address: str | tuple[str, int]) -> bool:
    try:
        endpoint.bind(address)
    except OSError:
        return False
    return True


def site_environment(site: Site) -> dict[str, str]:
    """The variables that every ROS process of this cell needs."""
    return LOOPBACK_ENVIRONMENT
