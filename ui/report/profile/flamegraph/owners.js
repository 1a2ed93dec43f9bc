"use strict";

// The threads, pools and processes that the page can be narrowed to.

const SMALLEST_POOL = 4;

/**
 * @typedef {object} Owner
 * @property {string} key For the URL.
 * @property {string} name
 * @property {string} [shortName] For the lane of a process, whose name may be a command line.
 * @property {Set<number> | null} threads Their numbers; null for all.
 * @property {number} level How far it is indented in the menu.
 * @property {"all" | "process" | "pool" | "thread"} kind
 */

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 * @returns {Item[][]} In the order of their first members.
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    if (!groups.get(keyOf(item))?.push(item))
      groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

/** @param {Thread[]} threads */
function cpuTimeOf(threads) {
  return threads.reduce((sum, thread) => sum + thread.cpu, 0);
}

/**
 * @param {Owner["kind"]} kind
 * @param {string} name
 * @param {Thread[]} threads
 * @param {number} level
 * @returns {Owner}
 */
function createOwner(kind, name, threads, level) {
  const numbers = threads.map(thread => thread.number);
  const key = `${kind}-${numbers.reduce((a, b) => Math.min(a, b))}`;
  return {key, kind, name, threads: new Set(numbers), level};
}

/**
 * The pools and threads of one process.
 * @param {Thread[]} threads
 * @param {number} level
 */
function listThreads(threads, level) {
  return groupBy(threads, thread => thread.pool ?? thread.number).flatMap(members => {
    const isPool = members.length >= SMALLEST_POOL;
    const singles = members.map(thread => createOwner(
        "thread", `${thread.name} (${thread.tid})`, [thread], level + Number(isPool)));
    const name = `${members[0].pool}* (${members.length} threads)`;
    return isPool ? [createOwner("pool", name, members, level), ...singles] : singles;
  });
}

/**
 * Everything, and then each of several processes, each pool and each thread, with its parts next.
 * @returns {Owner[]}
 */
function listOwners() {
  const processes = groupBy(profile.threads, thread => thread.processNumber)
                        .sort((a, b) => cpuTimeOf(b) - cpuTimeOf(a));
  const parts = processes.flatMap(threads => {
    if (processes.length === 1)
      return listThreads(threads, 0);
    const name = `${threads[0].process} (${threads[0].pid ? `process ${threads[0].pid}` : "ended"})`;
    const shortName = `${threads[0].name} (${threads[0].tid})`;
    return [{...createOwner("process", name, threads, 0), shortName},
            ...threads.length > 1 ? listThreads(threads, 1) : []];
  });
  return [{key: "", kind: "all", name: "all threads", threads: null, level: 0}, ...parts];
}

const owners = listOwners();

/**
 * The owner that is this thread alone, if the profile still tells it apart.
 * @param {number} thread
 */
function ownerOfThread(thread) {
  return owners.find(owner => owner.threads?.size === 1 && owner.threads.has(thread));
}
