"""What a training loop does to a compiled model."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from comparison import compare, floor_of, no_fallback
from torch import nn
from torch.nn import functional as F

import snugnet


class Small(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.SiLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.SiLU()) for _ in range(4)
        )
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout), nn.Linear(16, 5))

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = x + block(x)
        return self.head(x)


@pytest.fixture(params=[None, "4GiB"], ids=["unlimited", "budget"])
def memory(request):
    return request.param


def twins(device, model=None, **compiling):
    eager = (model or Small()).to(device)
    return eager, torch.compile(copy.deepcopy(eager), backend="snugnet", **compiling)


def images(device, count=4, side=16):
    return torch.randn(count, 3, side, side, device=device)


def assert_same_state(eager, ours, tolerance=1e-4):
    ours = ours._orig_mod
    torch.testing.assert_close(ours.state_dict(), eager.state_dict(), rtol=tolerance, atol=tolerance)
    gradients = [{name: own.grad for name, own in model.named_parameters()} for model in (ours, eager)]
    torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)


def on_both(eager, ours, action):
    results = [action(model) for model in (eager, ours)]
    if results[0] is not None:
        torch.testing.assert_close(results[1], results[0], rtol=1e-4, atol=1e-4)
    assert_same_state(eager, ours)


def learn(model, x):
    model(x).square().mean().backward()


def test_the_backend_is_found_without_an_import_and_says_once_what_it_planned():
    script = """
import torch
model = torch.compile(torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3)), backend="snugnet", options={"memory": "64MiB"})
for side in (8, 8, 9):
    model(torch.ones(2, 3, side, side)).sum().backward()
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stderr
    assert said.count("Snugnet: ") == 1
    assert "of 64.0 MiB on cpu in fp32" in said


def test_pytorch_computes_none_of_the_layers(device):
    _, ours = twins(device)
    x = images(device)
    learn(ours, x)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        learn(ours, x)
    names = " ".join(event.name for event in profile.events())
    assert "aten::mean" in names
    assert not any(word in names for word in ("conv", "batch_norm", "silu", "linear", "addmm"))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=["planar", "channels last"])
def test_a_run_with_changing_sizes_validation_and_accumulation_ends_as_in_eager_mode(device, memory, layout):
    eager, ours = twins(device, Small().to(memory_format=layout), mode=memory)
    batches = [
        images(device, *own).to(memory_format=layout) for own in [(4, 16), (4, 16), (3, 16), (4, 24), (1, 16), (4, 16)]
    ]

    def run(model):
        optimiser = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9)
        scores = []
        for pair in zip(batches[::2], batches[1::2], strict=True):
            optimiser.zero_grad()
            for x in pair:
                learn(model.train(), x)
            optimiser.step()
            with torch.no_grad():
                scores.append(model.eval()(batches[0]))
        with torch.inference_mode():
            return [*scores, model(batches[0])]

    with no_fallback():
        on_both(eager, ours, run)


def test_graphs_share_one_arena(device):
    from snugnet.torch._arena import Arena

    _, ours = twins(device)
    learn(ours, images(device, 8, 32))
    arena = Arena.on(images(device).device)
    address = arena._memory.data_ptr()
    learn(ours, images(device, 3, 24))
    ours.eval()(images(device))
    assert (len(arena._started), arena._memory.data_ptr()) == (3, address)


def test_outputs_and_gradients_outlast_the_next_step(device):
    _, ours = twins(device)
    output = ours(images(device))
    gradients = torch.autograd.grad(output.sum(), list(ours.parameters()))
    kept = [own.clone() for own in (output, *gradients)]
    learn(ours, images(device))
    assert all(map(torch.equal, kept, (output, *gradients)))


def test_parts_may_be_frozen_and_thawed_later(device):
    eager, ours = twins(device)
    x = images(device)

    def run(model):
        learn(model, x)
        model.zero_grad()
        model.stem.requires_grad_(False).eval()
        model.blocks[2][1].weight.requires_grad_(False)
        learn(model, x)
        model.stem[1].bias.requires_grad_(True)
        learn(model, x)

    with no_fallback():
        on_both(eager, ours, run)


def test_a_changed_momentum_and_a_changed_layout_are_followed(device):
    eager, ours = twins(device)
    x = images(device)

    def run(model):
        for momentum, layout in (0.1, torch.contiguous_format), (0.1, torch.channels_last), (0.5, None), (0.7, None):
            model.stem[1].momentum = momentum
            learn(model.to(memory_format=layout) if layout else model, x)

    with no_fallback():
        on_both(eager, ours, run)


def test_copies_run_their_own_weights(device):
    eager, ours = twins(device)
    x = images(device)
    for model in eager, ours:
        learn(model, x)
    for twin in copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)):
        with torch.no_grad(), no_fallback():
            twin.head[3].bias += 1
            torch.testing.assert_close(twin(x), eager(x) + 1, rtol=1e-4, atol=1e-4)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Conv2d(3, 4, 1), nn.Conv2d(3, 4, 1)

    def forward(self, x, more, *, shift):
        return {"left": [self.left(x) + shift], "right": (self.right(more[0]), x.mean(), None), "same": x}


def test_inputs_and_outputs_may_be_nested_and_an_unused_branch_gets_no_gradient(device):
    eager, ours = twins(device, Branches())
    x, y = images(device), images(device, 2, 5)

    def run(model):
        outputs = model(x, [y], shift=2)
        assert outputs["same"] is x
        assert not outputs["right"][1].requires_grad
        assert outputs["left"][0].is_contiguous()
        outputs["left"][0].sum().backward()
        return outputs

    with no_fallback():
        on_both(eager, ours, run)
    assert ours.right.weight.grad is None


def test_images_may_be_bytes_but_arithmetic_that_would_wrap_round_is_refused(device):
    x = torch.randint(256, (2, 3, 4, 4), dtype=torch.uint8, device=device)
    scaled = torch.compile(lambda own: own.float() / 255 + own / 2, backend="snugnet", mode="4GiB")
    torch.testing.assert_close(scaled(x), x.float() / 255 + x / 2)
    with pytest.raises(snugnet.Error, match="sub on integers"):
        torch.compile(lambda own: (own - 128).float(), backend="snugnet", mode="4GiB")(x)


def test_running_statistics_move_once_under_recomputation(device):
    eager, ours = twins(device)
    x = images(device, 16, 64)
    ours = torch.compile(ours._orig_mod, backend="snugnet", mode=floor_of(ours._orig_mod, [x]))
    assert snugnet.torch.plan(Small(), x.cpu(), memory=1).recomputed_bytes > 0
    on_both(eager, ours, lambda model: learn(model, x))


def test_fp16_works_with_the_users_scaler(device):
    eager, ours = twins(device)
    x = images(device)
    scales = []
    for model in eager, ours:
        scaler, optimiser = (
            torch.amp.GradScaler(device, 2.0**40, backoff_factor=2.0**-30),
            torch.optim.SGD(model.parameters(), 0.1),
        )
        for _ in range(3):
            optimiser.zero_grad()
            with torch.autocast(device, torch.float16), no_fallback():
                output = model(x)
            assert output.dtype == torch.float16
            scaler.scale(output.float().square().mean()).backward()
            scaler.step(optimiser)
            scaler.update()
        scales.append(scaler.get_scale())
    assert scales == [1024, 1024]
    assert_same_state(eager, ours, 5e-3)


@pytest.mark.parametrize("kind", ["dropout", "channels", "depth", "floor"])
def test_random_masks_follow_the_seed_keep_the_mean_and_match_their_gradient(device, kind):
    def drop(x):
        if kind == "depth":
            return x * x.new_empty((len(x), 1, 1, 1)).bernoulli_(0.75).div_(0.75)
        if kind == "floor":
            return x / 0.75 * (0.75 + torch.rand(len(x), 1, 1, 1, device=x.device)).floor()
        return (F.dropout if kind == "dropout" else F.dropout2d)(x, 0.25)

    ours = torch.compile(drop, backend="snugnet")
    x = torch.ones(4000, 2, 2, 1, device=device, requires_grad=True)
    with no_fallback():
        torch.manual_seed(1)
        first = ours(x)
        first.sum().backward()
        second = ours(x)
        torch.manual_seed(1)
        assert torch.equal(ours(x), first)
    assert not torch.equal(second, first)
    torch.testing.assert_close(x.grad, first)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert first.mean().item() == pytest.approx(1, abs=0.04)
    assert torch.equal(first[:, :, 0], first[:, :, 1]) == (kind != "dropout")


def test_two_forward_passes_before_a_backward_pass_give_eagers_gradients(device, memory):
    eager, ours = twins(device, mode=memory)
    x, y = images(device), images(device, 3)

    def run(model):
        first, second = model(x), model(y)
        with torch.no_grad():
            model(x)
        (first.square().sum() + second.sum()).backward()

    with pytest.warns(snugnet.SnugnetWarning, match="runs again") as said:
        on_both(eager, ours, run)
    assert len(said) == 1


def test_a_retained_graph_gives_the_same_gradient_again_with_the_same_dropout(device):
    _, ours = twins(device, Small(dropout=0.5))
    loss = ours(images(device)).square().sum()
    first = torch.autograd.grad(loss, ours.stem[0].weight, retain_graph=True)
    with pytest.warns(snugnet.SnugnetWarning, match="runs again"):
        torch.testing.assert_close(torch.autograd.grad(loss, ours.stem[0].weight), first)
    assert ours.stem[1].num_batches_tracked == 1
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


def test_a_pass_is_not_run_again_on_weights_that_have_changed(device):
    _, ours = twins(device)
    first = ours(images(device))
    learn(ours, images(device))
    torch.optim.SGD(ours.parameters(), 0.1).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        first.sum().backward()


def penalise(model, x):
    x = x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
    gradient.square().sum().backward()


def test_a_double_backward_is_pytorchs_or_under_a_budget_an_error(device):
    eager, ours = twins(device)
    x = images(device)
    with pytest.warns(snugnet.SnugnetWarning, match="double backward"):
        on_both(eager, ours, lambda model: penalise(model, x))
    for model, options in (Small(), {"memory": "4GiB"}), (Small(dropout=0.5), None):
        with pytest.raises(snugnet.Error, match="double backward"):
            penalise(twins(device, model, options=options)[1], x)


class Sorts(nn.Module):
    def forward(self, x):
        return x.sort(1).values


class Breaks(nn.Module):
    def forward(self, x):
        return x + 1 if x.sum() > 0 else x - 1


class WritesThroughAView(nn.Module):
    def forward(self, x):
        x = x + 1
        x[:, :2] *= 3
        return x


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x.clone()

    @staticmethod
    def backward(_context, gradient):
        return -gradient


class Reverses(nn.Module):
    def forward(self, x):
        return Reversal.apply(x)


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        (Sorts, r"sort in blocks.1.3 \(Sorts\)"),
        (Breaks, "graph break.*fullgraph=True"),
        (WritesThroughAView, "changed in place through a view"),
        (Reverses, r"custom autograd.Function in blocks.1.3"),
    ],
)
def test_what_snugnet_cannot_run_is_one_warning_or_under_a_budget_an_error(device, odd, named):
    model = Small()
    model.blocks[1].append(odd())
    eager, ours = twins(device, model)
    x = images(device)
    with pytest.warns(snugnet.SnugnetWarning, match=named) as said:
        on_both(eager, ours, lambda own: [learn(own, x) for _ in range(2)] and None)
    assert len([own for own in said if own.category is snugnet.SnugnetWarning]) == 1
    torch.compiler.reset()
    with pytest.raises(snugnet.Error, match=f"(?s){named}"):
        twins(device, model, options={"memory": "4GiB"})[1](x)


def test_a_budget_below_the_floor_is_refused_with_advice_before_anything_changes(device):
    eager, ours = twins(device, options={"memory": "1MiB"})
    with pytest.raises(snugnet.DoesNotFit, match=r"(?s)needs at least .* Try memory=\d+MiB"):
        ours(images(device, 16, 64))
    assert_same_state(eager, ours)


def test_the_process_stays_within_its_budget_and_shrinks_the_arena_when_the_rest_outgrows_its_reserve(device):
    if device == "cpu":
        pytest.skip("on a CPU the budget counts only the arena")
    from snugnet.torch._arena import open_device

    model, x = Small().to(device), images(device, 64, 256)
    optimiser = torch.optim.AdamW(model.parameters())
    budget = (int(floor_of(model, [x]).removesuffix("MiB")) + 1000) << 20
    ours = torch.compile(model, backend="snugnet", options={"memory": budget})

    def used_by_steps():
        for _ in range(3):
            learn(ours, x)
            optimiser.step()
        return open_device(str(x.device)).used_bytes()

    with no_fallback():
        assert budget - (300 << 20) < used_by_steps() <= budget
    intruder = torch.empty(500 << 20, dtype=torch.uint8, device=device)
    with pytest.warns(snugnet.SnugnetWarning, match="outgrown its reserve.*shrinks"):
        assert used_by_steps() <= budget
    del intruder


def test_images_too_large_for_the_budget_train_in_tiles(device):
    if device == "cpu":
        pytest.skip("the CPU has no other memory for tiles to go to")
    model, x = Small().to(device), images(device, 2, 1024)
    plan = snugnet.torch.plan(model, x, memory=1)
    assert plan.tile_bytes > 0
    assert plan.floor_bytes < plan.untiled_floor_bytes
    assert compare(model, x, also_at_the_floor=True, tolerance=2e-3) == []


@pytest.mark.parametrize("compiling", [{"mode": "2 bananas"}, {"options": {"memroy": "2GiB"}}])
def test_a_mistyped_budget_is_an_error(compiling):
    with pytest.raises(snugnet.InputError, match="bananas|memroy"):
        twins("cpu", **compiling)[1](images("cpu"))


@pytest.mark.parametrize("outermost", ["ddp", "compile"])
def test_two_ranks_under_ddp_match_one_process(tmp_path, outermost):
    script = Path(__file__).with_name("ddp_rank.py")
    ranks = [subprocess.Popen([sys.executable, script, str(rank), tmp_path, outermost]) for rank in range(2)]
    try:
        assert [rank.wait(timeout=120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    import ddp_rank

    model = ddp_rank.model()
    ddp_rank.train(model, slice(None))
    torch.testing.assert_close(torch.load(tmp_path / "weights.pt"), model.state_dict(), rtol=1e-4, atol=1e-5)
