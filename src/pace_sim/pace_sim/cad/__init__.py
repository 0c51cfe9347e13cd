"""From two CAD files to a task. Lengths are in metres, and the held part leaves the fixed one along +z."""
