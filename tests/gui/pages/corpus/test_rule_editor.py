from llmexplorer.gui.pages.corpus.recipe.rule_editor import RuleEditor


def test_a_joined_rule_is_edited_whole(app, write):
    app.open(write("text;score\nA b.;10,5\nC d.;2,5\nE f.;4\nG h.;n/a\n", "a.csv"))
    editor, taken = RuleEditor(app.state), []
    editor.setParent(app.window)
    rule = 'score >= 3 and record < 3 or score = "4"'
    editor.edit("Drop a document if", rule, taken.append)
    app.wait(lambda: editor._count.text() == "Holds for 2 documents")
    editor._apply()
    app.wait(lambda: taken)
    assert taken == [rule]
