// The farm as it is now: runs under way, what their jobs wait for, and the agents.
import { api, snapshot } from "./data.js";
import { copyable, h, link, note, section, tile } from "./dom.js";
import { runName, words } from "./format.js";
import { runHref } from "./links.js";
import { RUN_COLUMNS } from "./runs.js";
import { table } from "./table.js";

/** @param {Agent} agent */
const stateOf = (agent) => (!agent.connected ? "away" : agent.jobs ? "busy" : "idle");

/** @param {Agent} agent */
const gpusOf = (agent) =>
  agent.gpus.map((gpu) => words(gpu.name, gpu.arch, gpu.out_of_service && "(out of service)", gpu.problem));

/** @type {Column<Agent>[]} */
const AGENT_COLUMNS = [
  { name: "Agent", value: (agent) => agent.name },
  {
    name: "State",
    value: stateOf,
    cell: (agent) => h(agent.connected ? "span.chip.good" : "span.chip.doubt", stateOf(agent)),
  },
  { name: "Host", value: (agent) => agent.host },
  {
    name: "Runs on",
    value: (agent) => words(...gpusOf(agent), agent.simulates && "simulator"),
    cell: (agent) => [
      gpusOf(agent).map((text, index) => h(agent.gpus[index].out_of_service ? "div.bad" : "div", text)),
      agent.simulates && "simulator",
    ],
  },
  { name: "Toolchains", value: (agent) => agent.toolchains.map(({ name }) => name).join(", ") },
  { name: "Tags", value: (agent) => agent.tags.join(", ") },
  { name: "Cores", numeric: true, value: (agent) => agent.cores },
  { name: "Jobs", numeric: true, value: (agent) => agent.jobs },
  { name: "Results", numeric: true, value: (agent) => agent.results },
];

/** @param {Run[]} runs */
function queueSection(runs) {
  const queues = runs.flatMap((run) => (run.queues ?? []).map((queue) => ({ run, ...queue })));
  /** @type {Column<typeof queues[0]>[]} */
  const columns = [
    { name: "Run", value: (queue) => queue.run.run, cell: (queue) => link(runHref(queue.run), runName(queue.run)) },
    { name: "Needs", value: (queue) => queue.needs },
    { name: "Waiting", numeric: true, value: (queue) => queue.waiting },
    { name: "With agents", numeric: true, value: (queue) => queue.leased },
    {
      name: "Problem",
      value: (queue) => queue.gives_up_in_seconds,
      cell: ({ gives_up_in_seconds: seconds }) =>
        seconds !== null && h("span.chip.doubt", `no such agent; they end as not-run in ${seconds} s`),
    },
  ];
  return queues.length > 0 && section("Queue", table(queues, columns));
}

/** @param {NonNullable<Farm["slurm"]>} slurm */
const slurmSection = ({ allocations, max_agents: most, problem }) =>
  section(
    `Slurm: ${allocations.length} of at most ${most} allocations`,
    problem && h("pre.message.bad", problem),
    allocations.map(({ id, state, reason }) => note(`${id} ${state} (${reason})`)),
  );

/** @returns {Promise<View>} */
export async function farm() {
  if (snapshot)
    return {
      title: "Farm",
      body: [
        h("h1", "Farm"),
        note("A report has no farm. A coordinator shows its agents and queue at its own address."),
      ],
    };
  /** @type {[Farm, {runs: Run[]}]} */
  const [{ agents, away, slurm, problem }, { runs }] = await Promise.all([api("agents"), api("runs?limit=5")]);
  const active = runs.filter((run) => !run.finished_at);
  const gpus = agents.flatMap((agent) => agent.gpus);
  const broken = gpus.filter((gpu) => gpu.out_of_service).length;
  const all = [...agents, ...away];
  const waiting = active.flatMap((run) => run.queues ?? []).reduce((sum, queue) => sum + queue.waiting, 0);
  const advice = [
    h("p", "No agent has joined. Only a coordinator has agents; on its machine, this makes a join file for one:"),
    copyable("kfarm invite NAME --dir DIR"),
  ];
  return {
    title: "Farm",
    body: [
      h("h1", "Farm"),
      problem && h("pre.message.bad", problem),
      h(
        "div.tiles",
        tile("Agents", agents.length, away.length > 0 && h("span.doubt", `${away.length} away`)),
        tile("GPUs", gpus.length, broken > 0 && h("span.bad", `${broken} out of service`)),
        tile("Runs under way", active.length),
        tile("Jobs waiting", waiting),
      ),
      runs.length > 0 &&
        section(active.length ? "Under way" : "Latest runs", table(active.length ? active : runs, RUN_COLUMNS)),
      queueSection(active),
      section("Agents", all.length ? table(all, AGENT_COLUMNS, { search: "Search agents", first: 500 }) : advice),
      ...agents.map(({ name, sandbox_lack: lack }) => lack && note(`${name}: the sandbox is not in force: ${lack}`)),
      slurm && slurmSection(slurm),
    ],
    csv: () =>
      all.map((agent) =>
        Object.fromEntries(
          AGENT_COLUMNS.map((column) => [column.name.toLowerCase().replace(" ", "_"), column.value(agent)]),
        ),
      ),
    refresh: 2,
  };
}
