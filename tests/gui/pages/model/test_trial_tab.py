"""The Trial tab, as a new user meets it on the sample."""

from llmexplorer.core.trial.runs import Point, Run, TrialSettings, settings_of_run


def test_the_name_of_a_run_with_a_leak_is_whole_on_a_projector(app):
    state = app.state
    settings = settings_of_run(state.corpus, state.recipe, state.spec, TrialSettings(2, 1, True))
    state.trials.set_runs((Run(settings, ((Point(2, 0.5, 3.0, 3.25),),)),))
    app.state.zoom_by(4)
    app.state.change_view(page="Model", tab="Trial", filled="tabs")
    app.window.setGeometry(0, 0, 1280, 688)
    app.settle()
    table, name = app["trial_runs"], app.cells("trial_runs")[0][1]
    assert "leaked" in name
    assert table.fontMetrics().horizontalAdvance(f"{name}  ") < table.columnWidth(1)


def test_runs_stay_side_by_side_and_the_last_becomes_the_model(app):
    app.tab("Trial")
    trials = app.state.trials
    app["trial_steps"].setValue(20)

    def train():
        app.click("Train on these batches")
        app.wait(lambda: not trials.is_training)

    def names():
        return [row[1] for row in app.cells("trial_runs")]

    train()
    app.click("trial_leak")
    train()
    app.click("trial_leak")
    app.state.change_spec(stride=2)
    train()
    train()  # the same settings again
    assert names() == ["stride 4", "stride 4, half of validation leaked", "stride 2"]
    assert [len(run.curves) for run in trials.runs] == [3, 3, 3]
    assert "holds out the last tenth" in app["trial_notes"].text()
    app.wait(lambda: app.state.model.facts)
    assert app.state.model.facts.parameters == trials.runs[-1].parameters
    along_steps = app["trial_curves"].grab().toImage()
    app.click("epochs")
    assert app["trial_curves"].grab().toImage() != along_steps

    app["trial_steps"].setValue(3000)
    app.click("Train on these batches")
    app.wait(lambda: len(trials.runs) == 4)
    app.click("Stop")
    assert not trials.is_training
    assert names()[-1].endswith("steps so far")
    app.click_cell("trial_runs", 3, 1)
    app.click("Remove this run")
    assert len(names()) == 3

    app.state.change_spec(batch_size=500)
    train()
    assert "No full batch" in trials.problem.message
    app.click("Clear")
    assert (trials.runs, trials.problem) == ((), None)
