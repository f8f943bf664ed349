// Calling operations, and the hooks that keep a view's data.
import { account, forget, signIn } from "./account.js";
import { postOperation } from "./request.js";
import { useKept } from "./route.js";
import { Shared, useLayoutEffect, useMemo, useState } from "./ui.js";

const changes = new Shared(0);

export async function call(operation, given = {}, signal) {
  const token = account.value?.token;
  if (!token) throw new Error("You are signed out.");
  try {
    return await postOperation(token, operation, given, signal);
  } catch (error) {
    if (error.code !== "unauthenticated") throw error;
    // On a joined laptop the refusal may be the team server's, so this token is checked by itself.
    if (account.value?.token === token && account.value.identity.server) signIn(token);
    else forget(token);
    throw new Error("The server no longer accepts the token.");
  }
}

/** Read again whatever is on show. */
export const refresh = () => changes.set(changes.value + 1);

/** Call an operation that changes something. A refusal often means that what is on show is out of date, too. */
export const change = (operation, given) => call(operation, given).finally(refresh);

/** A hook: `{ data, error, busy, retry }` of `load`, which runs when `key` changes, unless that is null.
 * The last answer stays until the next arrives. */
export function useAnswer(key, load) {
  const [attempt, setAttempt] = useState(0);
  const [answer, setAnswer] = useState({});
  const asked = key && JSON.stringify([key, attempt]);
  useLayoutEffect(() => {
    if (!asked) return setAnswer({});
    const request = new AbortController();
    const settle = (outcome) => request.signal.aborted || setAnswer({ asked, ...outcome });
    load(request.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => request.abort();
  }, [asked]);
  return asked ? { ...answer, busy: answer.asked !== asked, retry: () => setAttempt((last) => last + 1) } : {};
}

/** A hook: an operation's answer, which changes do not disturb. No arguments, no call. */
export const useSnapshot = (operation, given) =>
  useAnswer(given && [operation, given], (signal) => call(operation, given, signal));

/** A hook: an operation's answer, read again after each change. No arguments, no call. */
export function useCall(operation, given) {
  const changed = changes.use();
  return useAnswer(given && [operation, given, changed], (signal) => call(operation, given, signal));
}

/** A hook, like `useCall`, for a list that comes in pages. `more` is set while there is a further page. */
export function usePages(operation, given, field) {
  const list = JSON.stringify([operation, given]);
  const changed = changes.use();
  const [wanted, setWanted] = useKept(list, 1);
  const pages = useMemo(() => [], [list, changed]);
  const answer = useAnswer([list, changed, wanted], async (signal) => {
    while (!pages.length || (pages.length < wanted && pages.at(-1).next)) {
      pages.push(await call(operation, { ...given, cursor: pages.at(-1)?.next }, signal));
    }
    return { ...pages[0], [field]: pages.flatMap((page) => page[field]), next: pages.at(-1).next };
  });
  return { ...answer, more: answer.data?.next && (() => answer.busy || setWanted(pages.length + 1)) };
}
