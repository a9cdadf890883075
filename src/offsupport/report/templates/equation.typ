// One equation on its own, for the web page.
#set page(width: auto, height: auto, margin: 4pt, fill: none)
#set text(size: 10pt)
#math.equation(block: true, eval(sys.inputs.content, mode: "math"))
