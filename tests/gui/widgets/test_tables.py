from llmexplorer.gui.widgets.table_model import RowsModel
from llmexplorer.gui.widgets.tables import Table


class Words(RowsModel):
    headings = ("Word",)
    word, asked = "", 0

    def cell(self, row, column):
        self.asked += 1
        return self.word


def test_a_table_asks_about_a_cell_once_for_each_change(qtbot):
    model = Words()
    table = Table(model, "words", "Words")
    qtbot.addWidget(table)
    table.set_widths([200])
    with qtbot.waitExposed(table):
        table.show()

    def reset():
        with model.resetting(1):
            pass

    def announce():
        model.dataChanged.emit(model.index(0, 0), model.index(0, 0))

    pictures = []
    for word, tell in [("one", reset), ("2", announce), ("six", table.refresh_cells), ("4", reset)]:
        model.word = word
        tell()
        picture = table.viewport().grab().toImage()
        assert picture not in pictures
        pictures.append(picture)
        asked = model.asked
        assert table.viewport().grab().toImage() == picture
        assert model.asked == asked
