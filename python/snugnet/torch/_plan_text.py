"""A PyTorch model's plan, for people."""

from snugnet.results import Plan
from snugnet.torch._budget import size


def plan_text(plan: Plan) -> str:
    theirs = plan.pytorch
    assert theirs
    lines = [
        f"{plan.parameters:,} parameters, a batch of {plan.batch} at {plan.width}x{plan.height}, in {plan.precision}",
        f"{plan.device_name}, with {size(plan.budget_bytes)} to use",
        "",
    ]
    speed = "at full speed" if plan.slowdown < 1.005 else f"in about {plan.slowdown:.2f} times the time"
    verdict = f"fits in {size(plan.device_bytes)}, {speed}" if plan.fits else "does not fit"
    lines += [
        f"Snugnet        {verdict}",
        f"  full speed   {size(plan.fastest_bytes)}",
        f"  the floor    {size(plan.floor_bytes)}",
    ]
    if plan.largest_batch is not None:
        lines.append(f"  the largest batch that fits without tiles is {plan.largest_batch or 'none'}")

    if plan.device == "cpu":
        verdict = f"on the {theirs.device_name}"
    else:
        verdict = (
            "fits" if theirs.fits else "may not fit" if theirs.device_bytes <= plan.budget_bytes else "does not fit"
        )
    lines += [
        "",
        f"Eager PyTorch  {verdict}",
        f"  likely       {size(theirs.device_bytes)}",
        f"  at most      {size(theirs.device_bytes_high)}",
    ]
    if theirs.largest_batch is not None:
        lines.append(f"  the largest batch that surely fits is {theirs.largest_batch or 'none'}")
    if plan.advice:
        lines += ["", *plan.advice.split("\n  ")]
    return "\n".join(lines)
