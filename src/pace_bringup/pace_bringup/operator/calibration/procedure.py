"""`pace calibrate`, from the first prompt to the site file."""

from pathlib import Path

from pace_bringup.operator.calibration.poses import FULL_PLAN, Capture, shortfall
from pace_bringup.operator.calibration.solution import solve
from pace_bringup.operator.calibration.store import PoseStore
from pace_bringup.operator.console import Console
from pace_bringup.operator.guiding import take_poses
from pace_bringup.operator.senses import Senses
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_core.observation import view_window
from pace_core.site import Site, load_site, train_command
from pace_core.task import TASKS
from pace_core.yaml_files import update_yaml


def calibrate(console: Console, square_m: float) -> dict[str, object]:
    assert console.site is not None and console.site_path is not None
    path, rig, store = console.site_path, console.site.rig, PoseStore(console.site_path, console.site)
    captures, wants_more = _resume(console, store)
    try:
        if wants_more:
            take_poses(console, Senses(console), FULL_PLAN, captures, lambda: shortfall(captures, rig), store.write)
        solution = solve(captures, rig, square_m)
        update_yaml(Site, path, solution.site_changes())
    except (PaceError, OSError, KeyboardInterrupt) as error:
        if captures:
            console.say(f"\nThe site file is unchanged. The same command goes on from the poses in {store.path}.")
        if isinstance(error, OSError):
            raise PaceError(f"cannot write {path}: {error.strerror}") from error
        raise
    store.put_aside()
    return {
        "site": str(path),
        "poses": len(captures),
        "left_out": solution.left_out,
        "payload_kg": solution.payload.mass_kg,
        "force_sign": solution.payload.sign,
        "force_offset": solution.payload.offset.tolist(),
        "residuals": solution.residuals,
        **coverage(path),
    }


def _resume(console: Console, store: PoseStore) -> tuple[list[Capture], bool]:
    """The poses to start from, and whether to take more."""
    if not (captures := store.read()):
        return [], True
    question = (
        f"{len(captures)} poses are kept. Enter adds to them, if the board and the cameras have not moved since; "
        "or (s)olve with these alone, or take (n)ew ones"
    )
    while (answer := console.ask(question)) not in ("", "s", "n"):
        pass
    if answer == "n":
        store.put_aside()
        return [], True
    return captures, answer == ""


def coverage(path: Path) -> dict[str, object]:
    """Which shipped bundles cover the site, and what to do for the other tasks."""
    site, covered, others = load_site(path), [], []
    departures: dict[str, None] = {}
    for task in TASKS:
        found = site.departures(find_bundle(task.name).rig)
        departures |= dict.fromkeys(found)
        try:
            for camera in site.rig.cameras:
                view_window(task, camera, camera.intrinsics)
        except PaceError:
            others.append({"task": task.name, "do": "aim both cameras at the part's tip, and calibrate again"})
            continue
        if found:
            others.append({"task": task.name, "do": train_command(task, path)})
        else:
            covered.append(task.name)
    return {
        "covered": covered,
        "departures": list(departures),
        "not_covered": others,
        "next": "launch again, so that the nodes read the new values, and run `pace doctor`",
    }
