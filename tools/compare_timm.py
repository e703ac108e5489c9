#!/usr/bin/env python3
"""Runs one small model of each of timm's convolutional families through the PyTorch backend, and holds it against
float64 as tests/torch does. Prints a line for each. Needs the installed wheel, torch and timm."""

import argparse
import sys
from pathlib import Path

import timm
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "torch"))
from comparison import compare_on_random_images  # type: ignore[import-not-found]

# One for each module of timm.models whose blocks are convolutional, and then for some that mix in attention.
CONVOLUTIONAL = """
    convformer_s18 convmixer_1024_20_ks9_p14 convnextv2_atto cs3darknet_focus_s cspnext_tiny densenet121 dla46_c
    dpn48b ese_vovnet19b_dw fasternet_t0 focalnet_tiny_srf ghostnetv2_100 hardcorenas_a hgnetv2_b0 hrnet_w18_small
    inception_next_atto inception_resnet_v2 inception_v3 inception_v4 lcnetv2_small legacy_seresnet18 legacy_xception
    mambaout_femto mobilenetv4_conv_small nasnetalarge nf_regnet_b0 pnasnet5large rdnet_tiny regnety_002
    repghostnet_050 repvgg_a0 repvit_m0_9 res2net50_26w_4s resnest14d resnetblur18 resnetv2_50x1_bit rexnet_100
    selecsls42 skresnet18 starnet_s050 tf_efficientnet_lite0 tinynext_t tresnet_m vgg11_bn xception41
"""
HYBRID = """
    botnet26t_256 edgenext_xx_small efficientvit_b0 fastvit_t8 mobilevitv2_050 nextvit_small shvit_s1 swiftformer_xs
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=(CONVOLUTIONAL + HYBRID).split(), metavar="NAME")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    for name in arguments.models:
        if not timm.is_model(name):
            print(f"{name}: skipped, since timm {timm.__version__} lacks it", flush=True)
            continue
        torch.manual_seed(0)
        model = timm.create_model(name, num_classes=10)
        stated = model.pretrained_cfg
        side = (
            stated["input_size"][-1] if stated.get("fixed_input_size") else 139 if name.startswith("inception_") else 64
        )
        try:
            wrong = compare_on_random_images(model.to(arguments.device), (4, 3, side, side))
        except Warning as fallback:
            wrong = [str(fallback)]
        print(f"{name}: {f'{len(wrong)} miss, such as {wrong[-1]}' if wrong else 'passes'}", flush=True)


if __name__ == "__main__":
    main()
