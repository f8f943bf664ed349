// A neighbourhood as a drawing. Dagre places it; nodes are links, so the keyboard and screen readers reach them.
import { shortened, words } from "../format.js";
import { nodeLink } from "../route.js";
import { html, useLayoutEffect, useMemo, useRef } from "../ui.js";
import { Graph, layout } from "../vendor/dagre.js";
import { withCode } from "./basics.js";
import { Standing, TypeBadge } from "./nodes.js";

// Side by side, a phone would show a node and none of its neighbours.
const [DIRECTION, WIDTH] = matchMedia("(width < 760px)").matches ? ["TB", 150] : ["LR", 220];
const LETTER_WIDTH = 6.5;

function placed(nodes, edges) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: DIRECTION, nodesep: 12, ranksep: 36, marginx: 8, marginy: 8 });
  for (const node of nodes) {
    graph.setNode(node.id, { width: WIDTH, height: node.text.length * LETTER_WIDTH > WIDTH - 50 ? 76 : 58 });
  }
  for (const { source, target, type } of edges) {
    graph.setEdge(source, target, { type, width: type.length * LETTER_WIDTH, height: 14, labelpos: "c" }, type);
  }
  layout(graph);
  return graph;
}

const Edge = ({ edge: { type, points, x, y } }) =>
  html`<g class="edge ${type}">
    <polyline points=${points.map((point) => `${point.x},${point.y}`).join(" ")} marker-end="url(#arrow)" />
    <text x=${x} y=${y}>${words(type)}</text>
  </g>`;

/** The first node is the one in question. */
export function Neighbourhood({ nodes, edges, time }) {
  const graph = useMemo(() => placed(nodes, edges), [nodes]);
  const { width, height } = graph.graph();
  const frame = useRef();
  useLayoutEffect(() => {
    const { x, y } = graph.node(nodes[0].id);
    frame.current.scrollTo(x - frame.current.clientWidth / 2, y - frame.current.clientHeight / 2);
  }, [graph]);
  const box = (node) => {
    const { x, y, height: tall } = graph.node(node.id);
    const style = { left: `${x - WIDTH / 2}px`, top: `${y - tall / 2}px`, width: `${WIDTH}px`, height: `${tall}px` };
    return html`<a class="graph-node ${node.status}" style=${style} href=${nodeLink(node.id, time)}
      title=${shortened(node.text, 500)} aria-current=${node === nodes[0] ? "true" : null}>
      <span class="meta"><${TypeBadge} node=${node} /><${Standing} node=${node} /></span>
      <span class="label" dir="auto">${withCode(shortened(node.text, 120))}</span>
    </a>`;
  };
  const texts = new Map(nodes.map((node) => [node.id, shortened(node.text, 60)]));
  return html`<div class="graph" ref=${frame}>
    <div style=${{ width: `${width}px`, height: `${height}px` }}>
      <svg width=${width} height=${height} aria-hidden="true">
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0 0l8 4-8 4z" />
        </marker>
        ${graph.edges().map((key) => html`<${Edge} edge=${graph.edge(key)} />`)}
      </svg>
      ${nodes.map(box)}
    </div>
    <ul class="unseen">
      ${edges.map((edge) => html`<li>“${texts.get(edge.source)}” ${words(edge.type)} “${texts.get(edge.target)}”</li>`)}
    </ul>
  </div>`;
}
