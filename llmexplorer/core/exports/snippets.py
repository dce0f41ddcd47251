"""Code for users to copy."""

from llmexplorer.core.exports.settings import ExportSettings


def loading_code(settings: ExportSettings) -> str:
    return (
        "import torch\n\n"
        f"data = torch.load({str(settings.out.absolute())!r}, mmap=True)\n"
        'size = data["meta"]["batch_size"]\n'
        'for inputs, targets in zip(data["inputs"].split(size), data["targets"].split(size)):\n'
        "    print(inputs.shape, targets.shape)\n"
    )
