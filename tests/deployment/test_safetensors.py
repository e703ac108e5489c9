"""Against the format's own library."""

import numpy as np
import pytest
from agreement import predict, snugnet, write_noise
from networks import NETWORKS, Network, connected, conv, net, section
from safetensors.numpy import load_file, save_file

NETWORK = Network([net(), conv(3, 4, batch_normalize=1), connected(4 * 12 * 16, 5), section("softmax")])


def test_the_library_reads_each_tensor_under_pytorchs_name_and_shape(tmp_path):
    model, weights = NETWORK.write(tmp_path)
    assert snugnet("export", model, weights, tmp_path / "net.safetensors")["tensors"] == 7
    tensors = load_file(tmp_path / "net.safetensors")
    statistics = [f"layers.0.batch_norm.{name}" for name in ("bias", "weight", "running_mean", "running_var")]
    darknets_order = [*statistics, "layers.0.weight", "layers.1.bias", "layers.1.weight"]
    assert b"".join(tensors[name].tobytes() for name in darknets_order) == weights.read_bytes()[20:]
    assert tensors["layers.0.weight"].shape == (4, 3, 3, 3)
    assert tensors["layers.1.weight"].shape == (5, 4 * 12 * 16)


@pytest.mark.parametrize(("kind", "tolerance"), [(np.float64, 0), (np.float16, 5e-3)])
def test_a_file_from_the_library_predicts_as_the_weights_do(tmp_path, kind, tolerance):
    model, weights = NETWORK.write(tmp_path)
    snugnet("export", model, weights, tmp_path / "ours.safetensors")
    tensors = {name: values.astype(kind) for name, values in load_file(tmp_path / "ours.safetensors").items()}
    save_file(tensors | {"layers.0.batch_norm.num_batches_tracked": np.array(7)}, tmp_path / "theirs.safetensors")
    images, _ = write_noise(tmp_path, NETWORK.size, 3)

    def confidences(file):
        return [{own["class_id"]: own["confidence"] for own in one["classes"]} for one in predict(model, file, images)]

    for found, expected in zip(confidences(tmp_path / "theirs.safetensors"), confidences(weights), strict=True):
        assert found == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_comes_back_byte_for_byte(tmp_path, name):
    model, weights = NETWORKS[name].write(tmp_path)
    snugnet("export", model, weights, tmp_path / "net.safetensors", *NETWORKS[name].options)
    snugnet("partial", model, tmp_path / "net.safetensors", tmp_path / "again", 1000, *NETWORKS[name].options)
    assert (tmp_path / "again").read_bytes() == weights.read_bytes()
