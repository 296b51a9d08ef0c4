"""The report's style sheet."""

_COLOURS = ("#0969da", "#8250df", "#1a7f37", "#bf3989", "#9a6700", "#1b7c83", "#cf222e", "#57606a")

STYLE = """
* { box-sizing: border-box }
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 78rem; margin: 0 auto; padding: 0 1.25rem 3rem }
nav { position: sticky; top: 0; z-index: 2; display: flex; flex-wrap: wrap; gap: 0 1.5rem;
      padding: .6rem 0; background: #fff; border-bottom: 1px solid #d0d7de }
nav a { color: #0969da; text-decoration: none; font-weight: 600 }
section { scroll-margin-top: 3rem }
h1 { font-size: 1.5rem; margin: 1rem 0 .2rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2rem 0 .3rem }
h3 { font-size: 1rem; margin: 1rem 0 .3rem }
.facts, .legend { display: flex; flex-wrap: wrap; gap: 0 1.5rem; margin: 0;
                  overflow-wrap: anywhere }
.facts, .hint, small, .x, .y { color: #57606a }
.facts b { color: #1c2128; font-weight: 600 }
.hint { margin: 0 0 .5rem }
.hint .worse { color: #bc4c00 }

.findings { list-style: none; padding: 0; margin: .8rem 0 }
.findings li { margin: .3rem 0; padding: .3rem .7rem; border-left: 4px solid #afb8c1;
               background: #f6f8fa; overflow-wrap: anywhere }
.findings .bad { border-color: #cf222e; background: #ffebe9; font-weight: 600 }
.findings .good { border-color: #1a7f37; background: #dafbe1 }
.findings .note { border-color: #bf8700; background: #fff8c5 }
.cards { display: grid; gap: .5rem; grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)) }
.cards div { border: 1px solid #d0d7de; border-radius: 6px; padding: .5rem .6rem;
             overflow-wrap: anywhere }
.cards h3 { font-size: .8rem; font-weight: 400; margin: 0 }
.cards p { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 .5rem; margin: 0 }
.cards .interval { font-size: 12px; color: #57606a; font-variant-numeric: tabular-nums }
.cards p[class^=model] + .interval { justify-content: end; text-align: right }
.cards + .hint { margin-top: .3rem }
.cards strong { font-size: 1.35rem; font-weight: 600 }
.worst { display: flex; flex-wrap: wrap; gap: 0 3rem; margin-top: 1rem }

table { border-collapse: collapse; font-variant-numeric: tabular-nums }
caption { font-weight: 600; padding: .3rem 0; white-space: nowrap }
th, td { white-space: nowrap; unicode-bidi: isolate }
thead th { position: sticky; top: 0; background: #eaeef2 }
tbody tr:nth-child(even) { background: #f6f8fa }
tfoot { border-top: 1px solid #d0d7de }
.streameval, .scroll { overflow: auto; max-height: 31rem; max-width: 100% }
#diagnostics .streameval p, details caption { display: none }
summary { cursor: pointer; padding: .2rem 0 }
.chart { width: 100%; font-size: 13px }
.chart th, .chart td { padding: .15rem .35rem; text-align: right }
.chart .value { padding-right: 3rem; white-space: normal }
.chart tbody th, .chart .key { text-align: left }
.chart tbody th { font-weight: 400 }
.chart svg { width: 7rem; height: 1.2rem; vertical-align: middle }
.bar { display: inline-block; width: 2.4rem; margin-left: .35rem }
.bar i { display: block; height: .6rem; min-width: 1px; background: #8c959f }
.bar .worse { background: #e16f24 }

.lines { display: grid; gap: 1rem 1.5rem;
         grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)) }
figure { display: grid; grid-template-columns: minmax(3rem, auto) 1fr; gap: .2rem .5rem; margin: 0 }
figcaption { grid-column: 2; font-weight: 600 }
figure svg { width: 100%; height: 5rem; border: solid #d0d7de; border-width: 1px 0 }
.x, .y { display: flex; justify-content: space-between; font-size: 11px }
.x { grid-column: 2 }
.y { grid-column: 1; flex-direction: column; text-align: right; margin: -.5em 0 }
svg { overflow: visible }
path { fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linecap: round;
       stroke-linejoin: round; vector-effect: non-scaling-stroke }
.dot { stroke-width: 5 }
.rows { color: #8c959f }
.plots { display: grid; gap: .5rem;
         grid-template-columns: repeat(auto-fill, minmax(min(17rem, 100%), 1fr)) }
img { width: 100% }
@media print {
  nav { display: none }
  .streameval, .scroll { max-height: none; overflow: visible }
  .bar i, .findings li { print-color-adjust: exact }
}
""" + "".join(f".model{index} {{ color: {colour} }}\n" for index, colour in enumerate(_COLOURS))
