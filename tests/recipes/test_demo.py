from support import ROOT, shell

RUN = ROOT / "egs/demo/run.sh"


def test_stages_run_from_anywhere_one_by_one_and_again(tmp_path):
    first = shell(RUN, "--dir", "my demo", "--stop-stage", 1, cwd=tmp_path).stdout
    assert "synthetic" in first
    assert not (tmp_path / "my demo/exp").exists()
    rest = shell(RUN, "--dir", "my demo", "--stage", 2, cwd=tmp_path).stdout
    assert "Stage 1" not in rest
    assert rest.count("K 1.0000") == 2
    assert (tmp_path / "my demo/exp/default/report.html").exists()
    assert shell(RUN, "--dir", "my demo", cwd=tmp_path).stdout == first + rest


def test_bad_options():
    assert "unknown option --stages" in shell(RUN, "--stages", 1, status=1).stderr
    assert "with a space" in shell(RUN, "--stage=1", status=1).stderr
    assert "--stop-stage 9" in shell(RUN, "--help").stdout
