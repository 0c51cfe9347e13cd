"""Keeps the graph on this machine, or on the site's two, and finds a ROS domain that nobody else is using."""

import contextlib
import functools
import os
import socket
from collections.abc import Iterator
from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from pace_core.errors import PaceError
from pace_core.files import cache_folder, write_text
from pace_core.site import Site

LOOPBACK_PROFILE = Path(__file__).with_name("loopback.xml")

# The controller obeys any target that reaches it, so by default nothing can reach it from the network.
# A discovery range of LOCALHOST would still listen on every interface; SYSTEM_DEFAULT leaves it to the profile.
LOOPBACK_ENVIRONMENT = {
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(LOOPBACK_PROFILE),
    "SKIP_DEFAULT_XML_FILE": "1",  # A profile in the working folder would otherwise be read after ours.
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "ROS_LOCALHOST_ONLY": "",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}

# These domains' ports lie above Linux's ephemeral range, and people seldom choose them.
PRIVATE_DOMAINS = range(215, 233)
_PROCESSES_PER_MACHINE = 32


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
    for port in range(first_port, first_port + 2 * _PROCESSES_PER_MACHINE, 2):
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


def site_environment(site: Site, machine: Literal["main_pc", "robot_pc"] | None = None) -> dict[str, str]:
    """The variables that every ROS process of this cell needs. `machine` insists on which of two this is."""
    if site.network is None:
        return dict(LOOPBACK_ENVIRONMENT)
    main, robot = site.network.main_pc, site.network.robot_pc
    if main == robot or any(each.is_unspecified or each.is_multicast or each.is_reserved for each in (main, robot)):
        raise PaceError(f"`network` in the site file must name two machines' own addresses, not {main} and {robot}")
    sides = {"main_pc": (main, robot), "robot_pc": (robot, main)}
    for side in [machine] if machine else sides:
        own, peer = sides[side]
        if _is_here(own):
            path = cache_folder() / "dds" / f"{own}-to-{peer}.xml"
            try:
                write_text(path, _two_machine_profile(own, peer))
            except OSError as error:
                raise PaceError(f"cannot write {path} ({error.strerror}): point XDG_CACHE_HOME elsewhere") from error
            return LOOPBACK_ENVIRONMENT | {"FASTRTPS_DEFAULT_PROFILES_FILE": str(path)}
    wanted = " or ".join(f"{sides[side][0]} (network.{side})" for side in ([machine] if machine else sides))
    raise PaceError(
        f"this machine does not have the address {wanted}: check the cable and the site file, "
        "and launch with robot_pc:=true on the robot PC only"
    )


def _is_here(address: IPv4Address) -> bool:
    """Only an address of this machine can be bound. Nothing is sent."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        return _binds(probe, (str(address), 0))


def _two_machine_profile(own: IPv4Address, peer: IPv4Address) -> str:
    """The loopback profile, also bound to `own`, with discovery by unicast to this machine and to `peer` alone."""
    profiles = ElementTree.parse(LOOPBACK_PROFILE).getroot()
    for element in profiles.iter():
        element.tag = element.tag.rpartition("}")[2]
    profiles.set("xmlns", "http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles")
    udp = profiles.findall(".//transport_descriptor[type='UDPv4']")[0]
    _add(udp.findall("interfaceWhiteList")[0], "address").text = str(own)
    # How many of a machine's processes are greeted. The default is 4.
    _add(udp, "maxInitialPeersRange").text = str(_PROCESSES_PER_MACHINE)
    builtin = _add(profiles.findall("participant/rtps")[0], "builtin")
    _add(builtin, "metatrafficUnicastLocatorList/locator/udpv4")  # Naming one, even blank, turns multicast off.
    peers = _add(builtin, "initialPeersList")
    for address in ("127.0.0.1", peer):
        _add(peers, "locator/udpv4/address").text = str(address)
    ElementTree.indent(profiles)
    return ElementTree.tostring(profiles, encoding="unicode")


def _add(parent: ElementTree.Element, path: str) -> ElementTree.Element:
    return functools.reduce(ElementTree.SubElement, path.split("/"), parent)
