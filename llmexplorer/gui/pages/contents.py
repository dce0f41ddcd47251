"""The pages and their tabs. None is built until it is first shown."""

from typing import NamedTuple


class Tab(NamedTuple):
    title: str  # no two are alike
    panel: str  # "module:class" under this package; it is made from the state alone
    with_text: bool = True  # whether the text is shown beside it

    @property
    def module(self) -> str:
        return f"{__package__}.{self.panel.partition(':')[0]}"


PAGES = {
    "Sampling": [
        Tab("Windows", "sampling.diagram.panel:WindowDiagram"),
        Tab("Batches", "sampling.batches.panel:BatchesPanel"),
        Tab("Predictions", "sampling.predictions:PredictionsPanel"),
    ],
    "Words": [
        Tab("Word", "merges.tab:MergesTab", with_text=False),
        Tab("Split words", "words.split_words:SplitWordsPanel"),
        Tab("Word-level", "words.word_level:WordLevelPanel"),
        Tab("Vocabulary", "words.vocabulary:VocabularyPanel"),
        Tab("Train BPE", "words.train.panel:TrainPanel", with_text=False),
        Tab("Compare", "words.compare.panel:ComparePanel", with_text=False),
    ],
    "Corpus": [
        Tab("Documents", "corpus.documents.panel:DocumentsPanel"),
        Tab("Files", "corpus.files:FilesPanel"),
        Tab("Duplicates", "corpus.duplicates:DuplicatesPanel"),
        Tab("Statistics", "corpus.statistics:StatisticsPanel"),
        Tab("Hits", "corpus.hits:HitsPanel"),
    ],
    "Model": [
        Tab("Embeddings", "model.embeddings.panel:EmbeddingsPanel"),
        Tab("Loss", "model.loss.panel:LossPanel"),
        Tab("Trial", "model.trial.panel:TrialPanel"),
    ],
}
PAGE_OF_TAB = {tab.title: page for page, tabs in PAGES.items() for tab in tabs}
