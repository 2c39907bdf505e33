/** An RTOS's tasks: the load, each task's time, and how much of its stack it has used. */
import type { App, View } from "../app";
import { STATE } from "../data/schema";
import { sumOf } from "../model/groups";
import { Memo } from "../model/memo";
import { dropsSamples } from "../state";
import { column, figureColumn, textColumn } from "../ui/columns";
import { meter } from "../ui/describe";
import { type Child, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { Table, type TableColumn } from "../ui/table";

/** As in src/profile/idle_samples.h. */
const NOTE_NO_LOAD = "load";
/** Of its stack: a task that has used more is near to overflowing it. */
const NEARLY_FULL = 0.9;
const HINT = "Stack use is that of the whole recording. Double-click a task to see it alone.";

interface Task {
  thread: number;
  /** By state. */
  weights: number[];
  idle: number;
}

export class TasksView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<Task>;
  private readonly caption = element("p", { class: "caveat", id: "load" });
  private readonly rows = new Memo<Task[]>();

  constructor(private readonly app: App) {
    const { profile } = app;
    const spell = (weight: number): string => (weight ? app.amount(weight) : "");
    const times = Object.entries({
      Running: STATE.running,
      Ready: STATE.runnable,
      Blocked: STATE.blocked,
    })
      .filter(([, state]) => state === STATE.running || profile.columns.sampleState.includes(state))
      .map(([title, state]) => figureColumn(title, ({ weights }: Task) => weights[state], spell));
    this.table = new Table<Task>(app, {
      id: "tasks",
      label: "Tasks",
      defaultSort: "running",
      marksCursor: true,
      columns: [
        ...times,
        textColumn("Task", "grow", ({ thread }) => profile.threadName(thread)),
        this.stackColumn(),
      ],
      onOpen: ({ thread }) => app.store.go({ threads: [thread], view: "flame" }),
    });
    this.element = element("div", "view", this.caption, this.table.element);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { analysis } = this.app;
    const tasks = this.rows.get([analysis.selection(), this.table.sort], () =>
      this.table.sorted(this.weigh()),
    );
    fill(this.caption, this.describeLoad(tasks), HINT);
    this.table.show(tasks);
  }

  /** It is that of the range. Any other choice would leave some of the running time out. */
  private describeLoad(tasks: Task[]): Child {
    const { profile, state } = this.app;
    const running = sumOf(tasks, ({ weights }) => weights[STATE.running]);
    const idle = sumOf(tasks, (task) => task.idle);
    const { threads, handler, where, filters } = state;
    const isPart = threads.length || handler.length || where.length || dropsSamples(filters);
    if (!idle || isPart || profile.property("note", NOTE_NO_LOAD)) return null;
    return `Load: ${format.share(running - idle, running)} of the running time was not idle. `;
  }

  private weigh(): Task[] {
    const { profile, analysis, state } = this.app;
    const { sampleThread, sampleState } = profile.columns;
    const { threads } = profile.facts;
    const selection = analysis.selection();
    const tasks = threads.map((_, thread) => ({
      thread,
      weights: Object.values(STATE).map(() => 0),
      idle: 0,
    }));
    for (const sample of selection.samples) {
      const [task, weight] = [tasks[sampleThread[sample]], selection.weightOf(sample)];
      task.weights[sampleState[sample]] += weight;
      if (profile.isIdle(sample)) task.idle += weight;
    }
    const isPicked = (thread: number): boolean =>
      !state.threads.length || state.threads.includes(thread);
    return tasks.filter(
      ({ thread, weights }) => weights.some(Boolean) || (threads[thread].stack && isPicked(thread)),
    );
  }

  private stackColumn(): TableColumn<Task> {
    const { threads } = this.app.profile.facts;
    const cell = ({ thread }: Task): Child[] => {
      const { stack } = threads[thread];
      if (!stack) return [];
      const { used, size, isMeasured } = stack;
      const text = `${isMeasured ? "" : "≥ "}${format.number(used)} of ${format.number(size)} B`;
      const style = used > NEARLY_FULL * size ? "share warning" : "share";
      return [
        element("span", "name", text),
        element("span", style, format.share(used, size)),
        meter(used, size),
      ];
    };
    const fullness = ({ thread }: Task): number => {
      const { used = 0, size = 1 } = threads[thread].stack ?? {};
      return used / size;
    };
    return { ...column("Stack used", "figure stack-use", cell), value: fullness };
  }
}
