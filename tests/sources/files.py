"""Files made the way their usual programs make them."""

import io


def _bytes(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def docx(fill):
    from docx import Document

    fill(document := Document())
    return _bytes(document.save)


def add_table(document, rows, merged=()):
    """The rows whose numbers are in `merged` hold one cell across the table."""
    table = document.add_table(len(rows), max(map(len, rows)))
    for number, row in enumerate(rows):
        cells = table.rows[number].cells
        if number in merged:
            cells[0].merge(cells[-1])
        for cell, text in zip(cells, row, strict=False):
            cell.text = text


def xlsx(fill):
    from openpyxl import Workbook

    fill(book := Workbook())
    return _bytes(book.save)


def pptx(slides):
    from pptx import Presentation

    deck = Presentation()
    for title, body, notes in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        slide.notes_slide.notes_text_frame.text = notes
    return _bytes(deck.save)


def picture(text):
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (600, 200), "white")
    ImageDraw.Draw(image).text((30, 70), text, "black", font_size=36)
    return _bytes(lambda buffer: image.save(buffer, "PNG"))


def pdf(*pages, font="STSong-Light", **options):
    """A page is a picture's bytes, or lines as `(x, y, size, text)`. The default font is a CID font."""
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfbase import cidfonts, pdfmetrics
    from reportlab.pdfgen.canvas import Canvas

    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(buffer := io.BytesIO(), **options)
    for page in pages:
        if isinstance(page, bytes):
            canvas.setPageSize((300, 100))
            canvas.drawImage(ImageReader(io.BytesIO(page)), 0, 0, 300, 100)
        else:
            for x, y, size, text in page:
                canvas.setFont(font, size)
                canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()
