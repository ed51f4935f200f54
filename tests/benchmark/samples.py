"""Files of a chosen size, each as its name, its media type and its bytes."""

from PIL import Image

from tests.benchmark.workload import prose
from tests.core.files.samples import pdf, saved


def picture(megapixels):
    width = int((megapixels * 1e6 * 4 / 3) ** 0.5)
    return ("photo.png", "image/png", saved(Image.new("RGB", (width, width * 3 // 4)), "PNG"))


def report(pages, lines):
    texts = (prose(page, 60) for page in range(pages))
    return ("report.pdf", "application/pdf", pdf(*texts, repeat=lines))


def text(characters, name="notes.txt"):
    paragraphs = (prose(seed, 500) for seed in range(characters // 500))
    return (name, "text/plain", "\n".join(paragraphs).encode())
