"""The points of our face mesh, and the parts of a portrait.

Points are (x, y, depth) in half frames from the middle of an aligned picture. Left and right are the
picture's. Stored models depend on both orders: a change needs a new format.
"""

# Each feature as its points' numbers in MediaPipe's mesh. Outlines run round in order.
_FEATURES = {
    "oval": (10, 297, 284, 389, 454, 361, 397, 379, 400, 152, 176, 150, 172, 132, 234, 162, 54, 67),
    "left eye": (33, 161, 159, 157, 133, 154, 145, 163),  # from the outer corner, over the top
    "right eye": (263, 388, 386, 384, 362, 381, 374, 390),
    "left iris": (468, 471, 469),  # its centre, outer edge and inner edge
    "right iris": (473, 474, 476),
    "left brow": (70, 105, 107, 55, 52, 46),
    "right brow": (300, 334, 336, 285, 282, 276),
    "lips": (61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91),
    "mouth": (78, 81, 13, 311, 308, 402, 14, 178),
    "nose": (168, 351, 358, 327, 2, 98, 129, 122),
    "tip": (4,),
    "left cheek": (50,),
    "right cheek": (280,),
}
MEDIAPIPE = [number for numbers in _FEATURES.values() for number in numbers]
POINTS = {name: [MEDIAPIPE.index(n) for n in numbers] for name, numbers in _FEATURES.items()}


def _mirrored(name: str) -> list[int]:
    side, _, feature = name.partition(" ")
    if feature:
        return POINTS[f"{'right' if side == 'left' else 'left'} {feature}"]
    own = POINTS[name]
    across = len(own) // 2 if name in ("lips", "mouth") else 0  # those start at a corner
    return [own[(across - place) % len(own)] for place in range(len(own))]


MIRRORED = [point for name in POINTS for point in _mirrored(name)]  # each point's twin

# These add up to 1 at each pixel. "teeth" is all between the lips, and "cover" what hides a face.
PARTS = (
    "background", "clothes", "hat", "hair", "beard", "neck", "ears", "face", "nose", "brows",
    "whites", "irises", "lips", "teeth", "cover",
)  # fmt: skip
GLASSES = len(PARTS)  # one more map, which lies over the others
SKIN = ("neck", "ears", "face", "nose")


def channels(*names: str) -> list[int]:
    return [(*PARTS, "glasses").index(name) for name in names]
