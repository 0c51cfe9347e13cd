"""Pictures of any state of a scene, with no display."""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.frames import Array
from pace_sim.assembly import Assembly
from pace_sim.engine import Viewpoint
from pace_sim.episode import Episode
from pace_sim.looks import CLUTTER_COUNT, FINISHES, Looks, textures
from pace_sim.meshes import box_projection, corner_normals
from pace_sim.mujoco_backend.model import QPOS_TO_CONFIGURATION, skeleton, standing_poses, wxyz
from pace_sim.scene import Body

_ARM_GROUP, _CLUTTER_GROUP = 1, 2
_NEAR_M, _FAR_M = 0.01, 5.0
_SHADOW_REACH_M = 0.15
_RGB = mujoco.mjtTextureRole.mjTEXROLE_RGB.value


def _visual_model(bodies: Sequence[Body]) -> mujoco.MjModel:
    """It has one material for each texture, and a finish picks among them."""
    spec = skeleton(bodies)
    for index, image in enumerate(textures()):
        size = len(image)
        texture = spec.add_texture(name=str(index), type=mujoco.mjtTexture.mjTEXTURE_2D, width=size, height=size)
        texture.data = image.tobytes()
        spec.add_material(name=texture.name).textures[_RGB] = texture.name
    for body in bodies:
        for finish, surface in body.surfaces.items():
            corners = surface.vertices[surface.faces].reshape(-1, 3)
            mesh = spec.add_mesh(
                name=f"{body.name}/{finish}",
                uservert=corners.ravel(),
                userface=np.arange(len(corners)),
                usernormal=corner_normals(surface).ravel(),
                usertexcoord=box_projection(surface).ravel(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
            spec.body(body.name).add_geom(
                name=mesh.name,
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=mesh.name,
                group=_ARM_GROUP * (finish == "arm"),
                contype=0,
                conaffinity=0,
            )
    for _ in range(CLUTTER_COUNT):
        spec.body("fixed").add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX, size=(0.01,) * 3, pos=(0.1, 0, 0), euler=(0, 0, 1), group=_CLUTTER_GROUP
        )
    for _ in range(2):
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
    spec.visual.headlight.active = 0
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize = 0, 512
    spec.visual.global_.offwidth, spec.visual.global_.offheight = 1280, 960
    spec.stat.extent, spec.visual.map.shadowclip = 1.0, _SHADOW_REACH_M
    return spec.compile()


class Renderer:
    def __init__(self, bodies: Sequence[Body], assembly: Assembly) -> None:
        self._assembly = assembly
        self._model = model = _visual_model(bodies)
        self._data = mujoco.MjData(model)
        self._gl = mujoco.GLContext(1, 1)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom)
        for flag in ("REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = 0
        self._option, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._held = model.body("held").id
        self._clutter = np.flatnonzero(model.geom_group == _CLUTTER_GROUP)
        self._surfaces = np.flatnonzero(model.geom_group != _CLUTTER_GROUP)
        self._finishes = [FINISHES.index(model.geom(geom).name.split("/")[1]) for geom in self._surfaces]

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool
    ) -> list[Array]:
        model, data = self._model, self._data
        data.qpos[QPOS_TO_CONFIGURATION] = configuration
        data.mocap_pos[1:], data.mocap_quat[1:] = standing_poses(episode, self._assembly)
        model.body_pos[self._held] = episode.grasp_shift_m
        model.body_quat[self._held] = wxyz(Rotation.from_rotvec(episode.grasp_turn_rad))
        self._dress(episode.optics.looks, episode.fixed_pose[:3])
        self._option.geomgroup[_ARM_GROUP] = whole_arm
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(model, data, self._option, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        self._gl.make_current()
        return [self._shoot(viewpoint) for viewpoint in viewpoints]

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _dress(self, looks: Looks, centre_m: Array) -> None:
        model = self._model
        model.geom_rgba[self._surfaces, :3] = looks.colours[self._finishes]
        model.geom_matid[self._surfaces] = looks.textures[self._finishes]
        model.mat_specular[looks.textures] = 0.6 * looks.gloss
        model.mat_texrepeat[looks.textures] = 1 / looks.texture_widths_m[:, None]
        model.light_dir[:] = looks.light_directions
        model.light_pos[:] = centre_m - looks.light_directions * 0.5
        model.light_diffuse[:] = model.light_specular[:] = looks.light_colours
        model.light_ambient[1] = looks.ambient  # A light's shadows would block its ambient part too.
        model.light_castshadow[0] = self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = looks.shadows
        self._option.geomgroup[_CLUTTER_GROUP] = looks.clutter is not None
        if looks.clutter is not None:
            place, yaw, half_size, colour = np.split(looks.clutter, [2, 3, 6], axis=1)
            model.geom_pos[self._clutter] = np.c_[place, half_size[:, 2] + self._assembly.table_m]
            model.geom_quat[self._clutter] = wxyz(Rotation.from_euler("z", yaw))
            model.geom_size[self._clutter], model.geom_rgba[self._clutter, :3] = half_size, colour

    def _shoot(self, viewpoint: Viewpoint) -> Array:
        lens = viewpoint.intrinsics
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = viewpoint.position_m, viewpoint.rotation[:, 2], -viewpoint.rotation[:, 1]
            eye.frustum_near, eye.frustum_far = _NEAR_M, _FAR_M
            eye.frustum_top = _NEAR_M * (lens.cy + 0.5) / lens.fy
            eye.frustum_bottom = _NEAR_M * (lens.cy + 0.5 - lens.height) / lens.fy
            eye.frustum_center = _NEAR_M * (lens.width / 2 - lens.cx - 0.5) / lens.fx
            eye.frustum_width = _NEAR_M * lens.width / 2 / lens.fx
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        mujoco.mjr_render(viewport, self._scene, self._context)
        image = np.empty((lens.height, lens.width, 3), np.uint8)
        mujoco.mjr_readPixels(image, None, viewport, self._context)
        return image[::-1]
