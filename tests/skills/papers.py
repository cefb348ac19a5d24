"""Two made-up papers, and a writer of plain PDFs."""

import textwrap

ENGLISH = [
    """# Sparrow: Sorting Parcels with Small Cameras
## Abstract
Parcel sorting relies on barcodes, but damaged labels remain a difficult problem for every depot. We propose \
Sparrow, a small network that reads the address from the shape of the handwriting.
## 1 Introduction
Depots handle millions of parcels on every working day of the year. Most of them are sorted by machines that \
were built decades ago.
## 2 Method
We use two cameras above the belt and merge their pictures before reading. The reader is distilled from a larger \
teacher network over twelve rounds.""",
    """## 3 Experiments
We evaluate Sparrow on the Harbour dataset of 40,000 parcels from nine depots. Sparrow achieves an accuracy of \
94.2% and outperforms the barcode baseline by 7.5 points. On wet parcels the accuracy drops to 81.3% for \
Sparrow.""",
    """## 4 Limitations
Sparrow cannot read addresses that are written in pencil or covered by tape.
## 5 Conclusion
Our results show that handwriting alone is enough to sort nearly all damaged parcels.
## References
Someone Else. We propose a better method that achieves 99.9% accuracy on parcels.""",
]

CHINESE = """# 基于声音的电梯故障预警

摘 要：传统的定期巡检难以及时发现电梯的早期故障，这一问题长期存在．\
本文提出了一种利用运行声音进行预警的方法。 关键词：电梯；预警

１ 引言

电梯数量逐年增长，维保人员的负担也随之不断加重。

２ 预警模型

我们采用轿厢顶部的麦克风采集声音，并利 用 自 编 码 器学习正常运行的模式。

３ 实验与分析

在１２０台电梯上，本文方法的召回率达到了９１．５％，明显优于振动传感器方案。

４ 结束语

实验表明，运行声音足以提前一周发现大部分电梯故障。但是该方法在嘈杂的商场里效果仍不理想，有待改进。

参考文献

[1] 某某. 我们提出了准确率达到 99.9% 的方法。
"""


def pdf(pages):
    """A PDF of Latin text, a page for each string; `#` marks the title and `##` a heading."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        *(f"<< /Type /Font /Subtype /Type1 /BaseFont /{font} >>" for font in ("Helvetica", "Helvetica-Bold")),
    ]
    for page in pages:
        stream = "BT 72 760 Td "
        for paragraph in page.splitlines():
            font = "/B 18" if paragraph.startswith("# ") else "/B 13" if paragraph.startswith("## ") else "/R 10"
            lines = (f"0 -13 Td ({line}) Tj " for line in textwrap.wrap(paragraph.lstrip("# "), 90))
            stream += f"{font} Tf 0 -14 Td {''.join(lines)}"
        resources = "/MediaBox [0 0 612 792] /Resources << /Font << /R 3 0 R /B 4 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream) + 2} >>\nstream\n{stream}ET\nendstream")
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{file}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF".encode()
