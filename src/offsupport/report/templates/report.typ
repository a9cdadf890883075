// The PDF. Its content arrives as JSON, and strings are never evaluated, except the package's own equations.
#let report = json(bytes(sys.inputs.content))
#let line-width = 6.75in

#set document(title: report.title, author: report.authors, date: none)
#set page(paper: "us-letter", margin: (x: (8.5in - line-width) / 2, y: 0.85in), numbering: "1")
#set text(font: "Libertinus Serif", size: 10pt, lang: "en", region: "gb", hyphenate: false, ligatures: false)
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 11pt)
#show figure: set block(above: 1.4em, below: 1.4em)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: it => block(sticky: it.position == top, text(size: 9pt, box(align(left)[
  *#it.supplement #context it.counter.display(it.numbering).* #it.body
])))

// A long name without spaces may break anywhere, or it would run out of its column.
#let breakable(words) = words.split(" ").map(word => {
  if word.clusters().len() > 24 { word.clusters().map(box).join() } else { word }
}).join(" ")

#let booktabs(it, size, columns) = {
  set text(size: size)
  set par(justify: false, leading: 0.4em)
  set table.cell(breakable: false)
  let count = it.header.len()
  let cell(row, place) = {
    let words = row.cells.at(place)
    if it.align.at(place) != "r" { words = breakable(words) }
    if place in row.bold { strong(words) } else { words }
  }
  let group(part) = {
    if part.name != "" {
      let name = table.cell(colspan: count, align: left, inset: (top: 5pt), emph(breakable(part.name)))
      (table.header(level: 2, name),)
    }
    part.rows.map(row => range(count).map(cell.with(row))).flatten()
  }
  table(
    columns: columns,
    align: it.align.clusters().map(kind => if kind == "r" { right } else { left }),
    stroke: none,
    inset: (x: 5pt, y: if "p" in it.align { 3.2pt } else { 2.5pt }),
    table.header(
      table.hline(stroke: 0.8pt),
      ..it.header.map(name => table.cell(inset: (y: 4pt), name)),
      table.hline(stroke: 0.4pt),
    ),
    ..it.groups.map(group).flatten(),
    table.footer(table.cell(colspan: count, inset: 1pt)[], table.hline(stroke: 0.8pt)),
  )
}

// Numbers stay on one line while names wrap. A table of many numbers is set smaller.
#let fitted(it) = context {
  let rows = it.groups.map(part => part.rows).flatten()
  let widest(place, size) = {
    let texts = rows.map(row => row.cells.at(place)).sorted(key: words => -words.len())
    let header = it.header.at(place).split(" ")
    calc.max(..(texts.slice(0, calc.min(6, texts.len())) + header).map(words => measure(text(size, words)).width)) + 14pt
  }
  let places = range(it.header.len())
  let needed = places.map(place => {
    if it.align.at(place) == "r" { widest(place, 9pt) } else { calc.min(widest(place, 9pt), 1.1in) }
  }).sum()
  let wraps = places.map(place => widest(place, 9pt)).sum() > line-width and it.align.matches("p").len() > 1
  let columns = it.weights.enumerate().map(((place, weight)) => {
    if not wraps { auto } else if weight > 0 { weight * 1fr } else { calc.min(widest(place, 9pt), 1.7in) }
  })
  booktabs(it, if needed > line-width { 8pt } else { 9pt }, columns)
}

#align(center, {
  set par(justify: false)
  text(size: 18pt, weight: "bold", breakable(report.title))
  if report.authors != () {
    parbreak()
    text(size: 11pt, report.authors.map(breakable).join(", "))
  }
})

#for it in report.blocks {
  if it.kind == "heading" {
    heading(level: it.level, it.text)
  } else if it.kind == "paragraph" {
    block(sticky: it.text.ends-with(":"), par(if it.lead != "" { strong(it.lead) + " " } + breakable(it.text)))
  } else if it.kind == "bullets" {
    list(spacing: 0.8em, ..it.items.map(breakable))
  } else if it.kind == "code" {
    block(inset: (left: 1em), par(justify: false, text(font: "DejaVu Sans Mono", size: 8pt, breakable(it.text))))
  } else if it.kind == "equation" {
    math.equation(block: true, eval(it.source, mode: "math"))
  } else if it.kind == "table" {
    let long = it.groups.map(part => part.rows.len() + 1).sum() > 14
    show figure: set block(breakable: long)
    figure(fitted(it), kind: table, caption: breakable(it.caption))
  } else if it.kind == "plot" {
    // A figure keeps its own size, unless very long names have made it taller than a page.
    let path = "/figures/" + it.name + ".pdf"
    let fitting = context if measure(image(path)).height > 8.1in { image(path, height: 8.1in) } else { image(path) }
    figure(fitting, kind: image, caption: breakable(it.caption))
  }
}
