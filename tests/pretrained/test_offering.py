import pytest

from napari_nnseg.cli import main
from napari_nnseg.pipeline.training.validation import HeldOut
from napari_nnseg.study.wording import offer_text
from tests.scenes import needs_weights
from tests.study.sections import poor_study


@pytest.mark.parametrize(
    "scores, method, offered",
    [
        (HeldOut({1: 0.99, 2: 0.6}, {1: 0.02, 2: 0.02}, True), "adaptive", True),
        (HeldOut({1: 0.99, 2: 0.9}, {1: 0.2, 2: 0.2}, True), "adaptive", True),
        (HeldOut({1: 0.99, 2: 0.9}, {1: 0.02, 2: 0.02}, True), "adaptive", False),
        (HeldOut({1: 0.99, 2: 0.6}, {}, False), "adaptive", False),
        (HeldOut({1: 0.99, 2: 0.6}, {1: 0.2, 2: 0.2}, True), "pretrained", False),
    ],
)
def test_it_is_offered_only_where_images_left_out_do_poorly(scores, method, offered):
    assert bool(offer_text(scores, method)) == offered


@needs_weights
def test_the_command_line_offers_it_and_then_gives_both_scores(tmp_path, capsys):
    study = str(poor_study(tmp_path).path)
    assert main(["study", "review", study]) == 0
    assert "--method pretrained" in capsys.readouterr().out
    assert main(["study", "set", study, "--method", "pretrained"]) == 0
    for _ in ("computed", "read back"):
        assert main(["study", "review", study]) == 0
        said = capsys.readouterr().out
        assert "With adaptive alone: ground" in said and "--method" not in said
