from baselines import imitate
from tests.commands.conftest import run
from tests.hfo.players import outcomes_of


def test_a_short_imitation_scores():
    run(imitate, "student.onnx", "--updates", 600)
    assert (outcomes_of("student.onnx", 200)[0] == 1).mean() > 0.7
    assert "exists already" in run(imitate, "student.onnx", fails=True)
