import json
import re
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from agreement import PROGRAM, ROOT, Exported, assert_agree, predict, snugnet, write_noise
from networks import ACTIVATIONS, NETWORKS, Network, connected, conv, net, probe, section, yolo


def test_a_valid_file_answers_as_predict_does_at_any_batch(exported):
    onnx.checker.check_model(exported.path, full_check=True)
    session = onnxruntime.InferenceSession(exported.path)
    for count in (1, len(exported.batch)):
        outputs = session.run(exported.output_names, {"images": exported.batch[:count]})
        assert_agree(exported.predicted[:count], dict(zip(exported.output_names, outputs, strict=True)))
        assert [[count, *port["shape"][1:]] for port in exported.result["outputs"]] == [[*x.shape] for x in outputs]
    assert exported.result["metadata"] == session.get_modelmeta().custom_metadata_map


def test_the_networks_hold_every_activation_of_the_manual():
    sentence = re.search(r"The activations are (.*?)\.", (ROOT / "docs/models.md").read_text(), re.DOTALL)[1]
    other_spellings = {"revleaky", "normalize_channels_softmax_maxval"}
    assert set(re.findall(r"`(\w+)`", sentence)) - other_spellings == set(ACTIVATIONS)


def test_batch_norm_is_folded_and_shared_weights_are_stored_once(tmp_path):
    graph = onnx.load(Exported(NETWORKS["shared_weights"], tmp_path).path).graph
    assert [node.op_type for node in graph.node[:4]] == ["Conv", "Conv", "Tanh", "Conv"]
    assert graph.node[1].input[1:] == graph.node[3].input[1:]


def test_metadata_holds_names_and_preprocessing(tmp_path):
    network = Network([net(letter_box=1), conv(3, 8), yolo("0", nms_kind="diounms", beta_nms=0.7)])
    (tmp_path / "net.names").write_text('cat\n12" pizza\nÄpfel\n', encoding="utf-8")
    metadata = snugnet("export", *network.write(tmp_path), tmp_path / "new/net.onnx")["metadata"]
    assert json.loads(metadata.pop("names")) == ["cat", '12" pizza', "Äpfel"]
    assert metadata == {
        "answers": "boxes",
        "pixels": "RGB, 0 to 1",
        "resize": "letterbox",
        "nms": "diou",
        "nms_threshold": "0.45",
        "nms_exponent": "0.7",
    }


def test_the_text_names_the_input_and_the_outputs(tmp_path):
    command = [PROGRAM, "export", *NETWORKS["region"].write(tmp_path), "net.onnx", "--precision", "fp16"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "always in fp32" in run.stderr
    assert run.stdout.splitlines()[1:] == [
        "  input   images [batch, 3, 12, 16]: RGB, 0 to 1; resize: stretch",
        "  output  boxes [batch, 24, 4]",
        "  output  scores [batch, 24, 3]",
    ]


@pytest.mark.parametrize("rule", ["default", "diounms"])
def test_the_example_of_the_manual_finds_the_objects_of_predict(rule, tmp_path, monkeypatch):
    model, weights = Network([net(), conv(3, 16, gain=2, stride=2), yolo("1,2", nms_kind=rule)]).write(tmp_path)
    snugnet("export", model, weights, tmp_path / "model.onnx")
    [photo, _], _ = write_noise(tmp_path, (47, 30), 3, count=2)
    photo = photo.rename(tmp_path / "photo.png")
    monkeypatch.chdir(tmp_path)
    example = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1], example)

    expected = [[it["class_id"], it["confidence"], *it["box"]] for it in predict(model, weights, [photo])[0]["objects"]]
    found = [[class_id, confidence, *box] for class_id, confidence, box in example["objects"]]
    assert 5 < len(found) < (example["scores"] > 0.25).sum()
    np.testing.assert_allclose(sorted(found), sorted(expected), atol=1e-4)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("net.cfg", "would replace the file that is being read"),
        ("net.weights", "would replace the file that is being read"),
        ("link.onnx", "would replace the file that is being read"),
        ("other.weights", "not the name of an .onnx file"),
        ("folder.onnx", "not the name of an .onnx file"),
        ("net.cfg/net.onnx", "cannot use this as a folder"),
    ],
)
def test_a_bad_destination_is_refused_and_nothing_changes(out, cause, tmp_path):
    model, weights = NETWORKS["yolo"].write(tmp_path)
    (tmp_path / "link.onnx").symlink_to(weights)
    (tmp_path / "folder.onnx").mkdir()
    before = contents(tmp_path)
    assert cause in snugnet("export", model, weights, tmp_path / out, exit_code=2)["error"]
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (probe(4, 12, 16), "cover only 1 of the model's 3 layers"),
        ([], "has no head"),
        ([connected(768, 30_000), connected(30_000, 20_000), section("softmax")], "holds under 2 GiB"),
    ],
)
def test_what_cannot_be_exported_leaves_the_old_file(rest, cause, tmp_path):
    model, weights = Network([net(), conv(3, 4)]).write(tmp_path)
    model.write_text("\n".join([model.read_text(), *(layer.text for layer in rest)]))
    out = tmp_path / "net.onnx"
    out.write_text("old")
    assert cause in snugnet("export", model, weights, out, exit_code=2)["error"]
    assert out.read_text() == "old"
