from datetime import date

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from panelist.core.files.documents import read_document
from panelist.core.files.errors import Unreadable
from tests.core.files.samples import bytes_of, workbook


def test_a_word_file_gives_its_text_in_order_with_tracked_changes_accepted():
    file = docx.Document()
    paragraph = file.add_paragraph("Pay within ")
    old = f"<w:del {nsdecls('w')}><w:r><w:delText>60</w:delText></w:r></w:del>"
    new = f"<w:ins {nsdecls('w')}><w:r><w:t>30 days</w:t></w:r></w:ins>"
    paragraph._p.extend([parse_xml(old), parse_xml(new)])
    file.add_comment(paragraph.runs[0], text="Too soon?")
    row = file.add_table(1, 3).rows[0]
    row.cells[0].text, row.cells[2].text = "EU", "20"
    file.add_paragraph("Signed")
    file.sections[0].header.paragraphs[0].text = "Draft"
    text = read_document("terms.docx", "", bytes_of(file)).text
    assert text.startswith("Pay within 30 days\n| EU |  | 20 |\nSigned")
    assert "[Header]\nDraft" in text and "[Comments]\nToo soon?" in text


def test_slides_give_their_groups_tables_charts_and_notes():
    file = pptx.Presentation()
    slide = file.slides.add_slide(file.slide_layouts[5])
    slide.shapes.title.text = "Q3"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    slide.shapes.add_table(1, 2, 0, 0, 90, 9).table.cell(0, 1).text = "20"
    chart = CategoryChartData()
    chart.categories = ["EU"]
    chart.add_series("Sales", [4.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    slide.notes_slide.notes_text_frame.text = "Smile"
    assert read_document("deck.pptx", "", bytes_of(file)).text.splitlines() == [
        *("[Slide 1]", "Q3", "In a group", "|  | 20 |"),
        *("| Chart | EU |", "| Sales | 4.5 |", "Speaker notes: Smile"),
    ]


def test_slides_give_a_3d_chart_smart_art_and_links():
    file = pptx.Presentation()
    slide = file.slides.add_slide(file.slide_layouts[5])
    run = slide.shapes.title.text_frame.paragraphs[0].add_run()
    run.text, run.hyperlink.address = "Plan", "https://example.com/plan"
    data = CategoryChartData()
    data.categories = ["EU", "US"]
    data.add_series("Sales", [None, 7])
    frame = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    pie = frame.chart.plots[0]._element
    pie.tag = pie.tag.replace("pieChart", "pie3DChart")
    steps = f"<data {nsdecls('a')}><a:p><a:r><a:t>Step one</a:t></a:r></a:p></data>".encode()
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", slide.part.package, steps)
    key = slide.part.relate_to(part, RELATIONSHIP_TYPE.DIAGRAM_DATA)
    frame.element.append(parse_xml(f'<dgm:relIds {nsdecls("dgm", "r")} r:dm="{key}"/>'))
    assert read_document("deck.pptx", "", bytes_of(file)).text.splitlines()[1:] == [
        "Plan (https://example.com/plan)",
        *("| Chart | EU | US |", "| Sales |  | 7 |", "Step one"),
    ]


def test_a_link_that_word_keeps_as_a_field_gives_its_address():
    file = docx.Document()
    field = f'<w:instrText {nsdecls("w")}> HYPERLINK "https://example.com/a" </w:instrText>'
    file.add_paragraph().add_run("the terms")._r.insert(0, parse_xml(field))
    assert read_document("a.docx", "", bytes_of(file)).text == "(https://example.com/a) the terms"


def test_a_workbook_gives_every_sheet_as_it_is_shown():
    data = workbook(Q1=[["EU", None, 20, 0.1 + 0.2, date(2026, 1, 2)]], Empty=[], Q2=[["a,b"]])
    document = read_document("sales.xlsx", "", data)
    assert document.text == '[Sheet: Q1]\nEU,,20,0.3,2026-01-02\n[Sheet: Q2]\n"a,b"\n'
    assert read_document("renamed.csv", "", data) == document


def test_formulas_that_no_program_has_calculated_are_reported():
    def left_out(total):
        return read_document("a.xlsx", "", workbook(Q1=[[2, 3, total]])).left_out

    assert "may read as empty or 0" in left_out("=A1+B1")
    assert left_out(5) == left_out("</f>") == ""


def test_a_csv_that_was_exported_as_xls_is_a_table():
    assert read_document("sales.xls", "", b"a;b\n1;2\n").format == "csv"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", b"<html>Please sign in</html>", "not a Word document"),
        ("a.doc", b"\xd0\xcf\x11\xe0 and so on", "Save it again as .docx"),
        ("a.xlsx", workbook(Empty=[]), "holds no text"),
        ("a.pptx", b"PK\x03\x04 torn", "not a presentation"),
        ("a.xlsx", b"PK\x03\x04 torn", "not a spreadsheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_office_file_names_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(name, "", data)
