"""Pictures of any state of a scene, by the ray tracer behind Isaac Lab's `NewtonWarpRenderer`.

It is called directly because a `Camera` sensor shows only the present, under one light for all cells, and PACE's
images are late and each episode has its own light. The shading is the ray tracer's own: matte surfaces, one white
light, and a sky of fixed colour.
"""

import functools
from collections.abc import Sequence

import cv2
import newton
import numpy as np
import warp as wp
from newton.sensors import SensorTiledCamera
from scipy.spatial.transform import Rotation

from pace_core.frames import Array
from pace_core.rig import Intrinsics
from pace_sim.assembly import Assembly
from pace_sim.engine import Viewpoint, standing_frames
from pace_sim.episode import Episode
from pace_sim.looks import CLUTTER_COUNT, FINISHES, Looks, textures
from pace_sim.meshes import corner_normals
from pace_sim.scene import Body

_NEAR_M = 0.01
_OWN_LIGHT = np.array([1.2, 1.2, 1.225])  # The ray tracer's light and sky together, at their brightest.


class Renderer:
    def __init__(self, bodies: Sequence[Body], assembly: Assembly, device: str) -> None:
        self._bodies, self._assembly, self._device = bodies, assembly, device
        self._sets: dict[tuple[bool, bool], _Set] = {}

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool
    ) -> list[Array]:
        looks, frames = episode.optics.looks, self._body_frames(episode, configuration)
        contents = whole_arm, looks.clutter is not None
        with wp.ScopedDevice(self._device):
            if contents not in self._sets:
                self._sets[contents] = _Set(self._bodies, frames, *contents)
            self._sets[contents].arrange(frames, looks, self._assembly.table_m)
            return [self._sets[contents].shoot(viewpoint, looks) for viewpoint in viewpoints]

    def _body_frames(self, episode: Episode, configuration: Array) -> Array:
        """(bodies, 7) positions and xyzw quaternions in the base frame."""
        standing = zip(*standing_frames(episode, self._assembly), strict=True)
        angles, frames = iter(configuration[:7]), {self._bodies[0].name: wp.transform_identity()}
        for body in self._bodies[1:]:
            if not body.parent:
                frame = _transform(*next(standing))
            elif body.name == "held":
                grasp = _transform(episode.grasp_shift_m, Rotation.from_rotvec(episode.grasp_turn_rad))
                frame = frames[body.parent] * grasp * wp.transform(*configuration[7:])
            else:
                turn = Rotation.from_rotvec([0, 0, next(angles) if body.joints else 0])
                frame = frames[body.parent] * _transform(body.position_m, body.rotation * turn)
            frames[body.name] = frame
        return np.array(list(frames.values()))


class _Set:
    """A model with only the shapes that are to be seen, since the ray tracer cannot hide any."""

    def __init__(self, bodies: Sequence[Body], frames: Array, whole_arm: bool, cluttered: bool) -> None:
        builder, self._finishes = newton.ModelBuilder(), []
        builder.begin_world()
        for body, frame in zip(bodies, frames, strict=True):
            index = builder.add_link(xform=wp.transform(*frame), label=body.name, mass=1.0, inertia=wp.mat33(np.eye(3)))
            for finish, surface in body.surfaces.items():
                if whole_arm or finish != "arm":
                    corners = surface.vertices[surface.faces].reshape(-1, 3)
                    normals = corner_normals(surface).reshape(-1, 3)
                    mesh = newton.Mesh(corners, np.arange(len(corners)), normals, compute_inertia=False)
                    builder.add_shape_mesh(index, mesh=mesh, cfg=_unseen_by_physics())
                    self._finishes.append(FINISHES.index(finish))
        for _ in range(CLUTTER_COUNT * cluttered):
            builder.add_shape_box(
                builder.body_label.index("fixed"), hx=0.01, hy=0.01, hz=0.01, cfg=_unseen_by_physics()
            )
        builder.end_world()
        self._model = builder.finalize(skip_all_validations=True)
        self._state = self._model.state()
        config = SensorTiledCamera.RenderConfig(enable_textures=True, enable_shadows=True, enable_global_world=False)
        self._sensor = SensorTiledCamera(self._model, default_render_config=config)
        self._sensor.utils.create_default_light()
        # The sensor has no public way to change a texture or a light once it is made.
        self._context = self._sensor._SensorTiledCamera__render_context
        self._context.shape_texture_ids.assign(self._finishes + [-1] * CLUTTER_COUNT * cluttered)

    def arrange(self, frames: Array, looks: Looks, table_m: float) -> None:
        model, context, colours = self._model, self._context, looks.colours[self._finishes]
        if looks.clutter is not None:
            place, yaw, half_size, colour = np.split(looks.clutter, [2, 3, 6], axis=1)
            poses = np.c_[place, half_size[:, 2] + table_m, Rotation.from_euler("z", yaw).as_quat()]
            model.shape_transform[-CLUTTER_COUNT:].assign(poses.astype(np.float32))
            model.shape_scale[-CLUTTER_COUNT:].assign(half_size.astype(np.float32))
            colours = np.concatenate([colours, colour])
        model.shape_color.assign(_srgb(colours).astype(np.float32))
        materials = [context.texture_data.dtype() for _ in FINISHES]
        for material, index, width_m in zip(materials, looks.textures, looks.texture_widths_m, strict=True):
            material.texture, material.repeat = _texture(index, str(model.device)), wp.vec2f(1 / width_m)
        context.texture_data = wp.array(materials, dtype=context.texture_data.dtype)
        context.lights_orientation.assign(looks.light_directions[:1].astype(np.float32))
        context.lights_cast_shadow.fill_(looks.shadows)
        self._state.body_q.assign(frames.astype(np.float32))
        model.bvh_refit_shapes(self._state)

    def shoot(self, viewpoint: Viewpoint, looks: Looks) -> Array:
        lens = viewpoint.intrinsics
        eye = wp.array([[_transform(viewpoint.position_m, Rotation.from_matrix(viewpoint.rotation))]], wp.transformf)
        radiance = wp.empty((1, 1, lens.height, lens.width), dtype=wp.vec3f)
        self._sensor.update(self._state, eye, _rays(lens, str(self._model.device)), hdr_color_image=radiance)
        # Its lights have no strength or colour, so the picture is scaled to the episode's light as a whole.
        gain = (looks.light_colours.sum(axis=0) + looks.ambient) / _OWN_LIGHT
        return cv2.convertScaleAbs(cv2.transform(radiance.numpy()[0, 0], np.diag(255 * gain)))


def _unseen_by_physics() -> newton.ModelBuilder.ShapeConfig:
    return newton.ModelBuilder.ShapeConfig(density=0.0, has_shape_collision=False, has_particle_collision=False)


def _transform(position_m: Array, rotation: Rotation) -> wp.transform:
    return wp.transform(*position_m, *rotation.as_quat())


def _srgb(linear: Array) -> Array:
    """Looks are linear in light, and the ray tracer takes colours and textures as sRGB."""
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


@functools.cache
def _texture(index: int, device: str) -> wp.Texture2D:
    pixels = cv2.cvtColor(np.rint(255 * _srgb(textures()[index] / 255)).astype(np.uint8), cv2.COLOR_RGB2RGBA)
    return wp.Texture2D(
        pixels,
        filter_mode=wp.TextureFilterMode.LINEAR,
        address_mode=wp.TextureAddressMode.WRAP,
        normalized_coords=True,
        device=device,
    )


@functools.lru_cache(maxsize=16)
def _rays(lens: Intrinsics, device: str) -> wp.array:
    """The start and the direction of each pixel's ray, in the optical frame."""
    rows, columns = np.indices((lens.height, lens.width))
    ahead = np.stack([(columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy, np.ones(rows.shape)], axis=-1)
    rays = np.stack([_NEAR_M * ahead, ahead / np.linalg.norm(ahead, axis=-1, keepdims=True)], axis=2)
    return wp.array(rays[None], dtype=wp.vec3f, device=device)
