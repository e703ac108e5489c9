"""Small networks that between them hold every operation, activation and head."""

from dataclasses import dataclass, field

import numpy as np

WIDTH, HEIGHT = 16, 12
ACTIVATIONS = [
    *("linear", "relu", "leaky", "logistic", "swish", "mish", "relu6", "relie", "ramp", "elu", "selu", "gelu"),
    *("tanh", "loggy", "hardtan", "lhtan", "plse", "stair", "hard_mish"),
    *("normalize_channels", "normalize_channels_softmax"),
]


@dataclass
class Layer:
    """A section of a model file, and what it has in a .weights file."""

    text: str
    filters: int = 0
    fan_in: int = 0
    batch_norm: bool = False
    gain: float = 1

    def draw_weights(self, random):
        bias = [random.normal(0, 0.3, self.filters)]
        kernel = [random.normal(0, self.gain / max(self.fan_in, 1) ** 0.5, self.filters * self.fan_in)]
        ranges = [(0.5, 1.5), (-0.5, 0.5), (0.2, 2)] if self.batch_norm else []
        statistics = [random.uniform(low, high, self.filters) for low, high in ranges]
        return bias + (kernel + statistics if self.text.startswith("[connected]") else statistics + kernel)


@dataclass
class Network:
    layers: list
    channels: int = 3
    size: tuple = (WIDTH, HEIGHT)
    options: list = field(default_factory=list)

    def write(self, folder):
        """Returns MODEL and WEIGHTS."""
        model, weights = folder / "net.cfg", folder / "net.weights"
        model.write_text("\n".join(layer.text for layer in self.layers))
        random = np.random.default_rng(0)
        blocks = [block for layer in self.layers for block in layer.draw_weights(random)]
        weights.write_bytes(np.array([0, 2, 5, 0, 0], "<i4").tobytes() + np.concatenate(blocks).astype("<f4").tobytes())
        return model, weights


def section(name, **keys):
    return Layer("\n".join([f"[{name}]", *(f"{key}={value}" for key, value in keys.items())]))


def net(**keys):
    return section("net", **{"width": WIDTH, "height": HEIGHT, "channels": 3, **keys})


def conv(inputs, filters, gain=1, **keys):
    keys = {"filters": filters, "size": 3, "pad": 1, "activation": "linear", **keys}
    fan_in = inputs // keys.get("groups", 1) * keys["size"] ** 2
    return Layer(section("convolutional", **keys).text, filters, fan_in, "batch_normalize" in keys, gain)


def connected(inputs, outputs, **keys):
    text = section("connected", **{"output": outputs, "activation": "linear", **keys}).text
    return Layer(text, outputs, inputs, "batch_normalize" in keys)


def probe(*shape):
    """Ends a network in random sums of a tensor, which an error in any of its values changes."""
    return [connected(int(np.prod(shape)), 16), section("joints", joints=8)]


def probed(*layers, shape):
    """The layers read 8 channels of 12x16 from layer 0, whose values reach well past every activation's bends."""
    return Network([net(), conv(3, 8, gain=6), *layers, *probe(*shape)])


def yolo(mask, name="yolo", **keys):
    return section(name, **{"mask": mask, "num": 3, "anchors": "3,2, 4,7, 9,6", "classes": 3, **keys})


def region(**keys):
    return section("region", num=2, anchors="1,2, 3,1.5", classes=3, **keys)


def cuda_cnn(name, source, kind, filters=0, fan_in=0, gain=1, **keys):
    keys = {"layer": kind, "name": name, "inputs" if kind == "combinelayer" else "input": source, **keys}
    return Layer("[" + " ".join(f"{key} = {value};" for key, value in keys.items()) + "]", filters, fan_in, gain=gain)


def cuda_cnn_network(channels, *layers):
    start = [Layer(f"BATCH_SIZE = 4; CHANNELS = {channels};"), Layer("[LAYER = DATA; NAME = data;]")]
    return Network([*start, *layers], channels, options=["--set", f"width={WIDTH}", "--set", f"height={HEIGHT}"])


SAME = (8, 12, 16)

NETWORKS = {
    **{name: probed(section("activation", activation=name), shape=SAME) for name in ACTIVATIONS},
    "convolutions": probed(
        conv(8, 6, groups=2, batch_normalize=1, activation="leaky"),
        conv(6, 6, groups=6, dilation=2),
        conv(6, 4, size=2, pad=0, stride_x=3, stride_y=2),
        shape=(4, 6, 5),
    ),
    "shared_weights": probed(
        conv(8, 8, batch_normalize=1, activation="tanh"),
        Layer(conv(8, 8, batch_normalize=1, stride=2, share_index=1).text),
        shape=(8, 6, 8),
    ),
    "batch_norm": probed(
        Layer("[batchnorm]", 8, batch_norm=True),
        connected(8 * 12 * 16, 10, batch_normalize=1, activation="relu"),
        section("dropout", probability=0.5),
        shape=(10,),
    ),
    "lrn": probed(section("lrn", size=5, alpha=0.05, kappa=2), shape=SAME),
    "even_lrn": probed(section("lrn", size=4, alpha=0.05, beta=0.6), shape=SAME),
    "max_pools": probed(
        section("maxpool", size=2, stride=1),
        section("maxpool", size=5, stride=1),
        section("maxpool", size=3, stride_x=3, stride_y=2),
        shape=(8, 6, 6),
    ),
    "average_pool": probed(section("local_avgpool", size=4, stride=2), shape=(8, 6, 8)),
    "reorg": probed(section("reorg", stride=2), shape=(32, 6, 8)),
    "reorg3d": probed(section("reorg3d", stride=4), shape=(128, 3, 4)),
    "upsample": probed(section("upsample", stride=3, scale=0.5), shape=(8, 36, 48)),
    "routes": probed(
        conv(8, 4),
        section("route", layers="0,1", groups=2, group_id=1),
        section("route", layers="1"),
        section("route", layers="2,3,0"),
        shape=(18, 12, 16),
    ),
    "shortcuts": probed(conv(8, 8), conv(8, 8), section("shortcut", **{"from": "0,1"}, activation="leaky"), shape=SAME),
    "shortcut_from_more_channels": probed(conv(8, 5), section("shortcut", **{"from": 0}), shape=(5, 12, 16)),
    "shortcut_from_larger": probed(conv(8, 10, stride=2), section("shortcut", **{"from": 0}), shape=(10, 6, 8)),
    "shortcut_from_smaller": probed(
        conv(8, 4, stride=3), section("route", layers=0), section("shortcut", **{"from": 1}), shape=SAME
    ),
    "gates": probed(
        conv(8, 8, activation="logistic"),
        section("sam", **{"from": 0}),
        section("avgpool"),
        section("scale_channels", **{"from": 2}, activation="swish"),
        shape=SAME,
    ),
    "crop": Network([net(), section("crop", crop_width=11, crop_height=8), *probe(3, 8, 11)]),
    "standardised": Network([net(standardize=1), *probe(3, 12, 16)]),
    "mean_and_deviation": Network([net(mean="0.485,0.456,0.406", std="0.229,0.224,0.225"), *probe(3, 12, 16)]),
    "grey": Network([net(channels=1), conv(1, 4), *probe(4, 12, 16)], channels=1),
    "classifier": Network([net(), conv(3, 7, gain=6), section("avgpool"), section("softmax", temperature=2)]),
    "classifier_of_pixels": Network([net(), conv(3, 2, gain=3, stride=4), section("softmax"), section("cost")]),
    "yolo": Network(
        [
            *(net(), conv(3, 16, stride=4), yolo("1,2", scale_x_y=1.2)),
            *(section("route", layers=0), section("upsample"), conv(16, 8), yolo("0", nms_kind="diounms")),
        ]
    ),
    "new_coords": Network(
        [net(), conv(3, 16, stride=4, activation="logistic"), yolo("0,2", new_coords=1, scale_x_y=2)]
    ),
    "gaussian": Network([net(), conv(3, 24, stride=4), yolo("0,1", "Gaussian_yolo", scale_x_y=1.1)]),
    "region": Network([net(), conv(3, 16, stride=4), region(softmax=1)]),
    "region_without_softmax": Network([net(), conv(3, 16, stride=4, activation="logistic"), region()]),
    "overridden": Network(
        [net(), Layer(conv(3, 8, stride=4).text, 6, 27), yolo("1")],
        size=(24, 8),
        options=["--set", "width=24", "--set", "height=8", "--set", "classes=1"],
    ),
    "cuda_cnn": cuda_cnn_network(
        3,
        cuda_cnn("a", "data", "convcfm", 4, 27, 0.01, kernel_size=3, kernel_amount=4, non_linearity="nl_tanh"),
        cuda_cnn("b", "a", "conv", 4, 9, kernel_size=3, padding=1),
        cuda_cnn("c", "b", "pooling", poolingtype="max", size=3, skip=2, non_linearity="nl_lrelu"),
        cuda_cnn("d", "c", "fc", 6, 4 * 5 * 7, num_fullconnect_neurons=6, dropout_rate=0.25),
        cuda_cnn("e", "d, c", "combinelayer"),
        cuda_cnn("f", "e", "softmax", 10, 6 + 4 * 5 * 7, num_classes=10),
    ),
    "cuda_cnn_windows": cuda_cnn_network(
        1,
        cuda_cnn("a", "data", "nin", 6, 1, 4, kernel_amount=6),
        cuda_cnn("b", "a", "lrn", lrn_k=2, lrn_n=5, lrn_alpha=0.5, lrn_balta=0.75),
        cuda_cnn("c", "b", "pooling", poolingtype="avr", size=3, skip=2),
        cuda_cnn("d", "c", "softmax", 10, 6 * 6 * 8, num_classes=10),
    ),
    "cuda_cnn_local": cuda_cnn_network(
        1,
        cuda_cnn("a", "data", "nin", 2, 1, kernel_amount=2),
        cuda_cnn("b", "a", "local", 2 * 12 * 16, 9, kernel_size=3, non_linearity="nl_relu"),
        cuda_cnn("c", "b", "local", 2 * 12 * 16, 4, kernel_size=2),
        cuda_cnn("d", "c", "one", 2 * 12 * 16, 1),
        cuda_cnn("e", "d", "softmax", 10, 2 * 12 * 16, num_classes=10),
    ),
}
