// Who is signed in, and what they may do. The tabs of one browser sign in and out together.
import { post, postOperation } from "./request.js";
import { link, redirect, route } from "./route.js";
import { Shared } from "./ui.js";

const TOKEN = "reverie.token";
const SIGN_OUT = "reverie.sign-out"; // It changes at each sign-out. A tab's own token holds while its copy agrees.
const REFUSED =
  "That token is unknown, expired or revoked. If `reverie ui` was restarted, open the link that it printed.";

/** `{ identity, token }` when signed in, `{ problem? }` when not, and null until that is known. */
export const account = new Shared(null);
let checked; // The token that was last sent to be checked. An answer about any other comes too late.
let lastName;

function keptToken() {
  if (sessionStorage.getItem(SIGN_OUT) !== localStorage.getItem(SIGN_OUT)) sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
}

function keep(token, storage) {
  sessionStorage.removeItem(TOKEN);
  storage.setItem(TOKEN, token);
  if (localStorage.getItem(SIGN_OUT)) sessionStorage.setItem(SIGN_OUT, localStorage.getItem(SIGN_OUT));
}

/** `storage` is where to keep the token, if it is good and is not kept already. */
export async function signIn(token, storage) {
  checked = token;
  try {
    const identity = await postOperation(token, "whoami");
    if (token !== checked) return;
    if (storage) keep(token, storage);
    const name = identity.server ? "owner" : identity.name; // A laptop's name depends on its server's answering.
    if (lastName && lastName !== name) redirect("#/");
    lastName = name;
    account.set({ identity, token });
  } catch (error) {
    if (error.code === "unauthenticated") forget(token);
    else if (token === checked) account.set({ problem: error.message });
  }
}

function signInAsKept(problem) {
  checked = keptToken();
  account.set(checked ? null : { problem });
  if (checked) signIn(checked);
}

/** Drop a token that the server has refused, and no other: another tab may have a newer one. */
export function forget(token) {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(TOKEN) === token) storage.removeItem(TOKEN);
  }
  if (token === checked) signInAsKept(REFUSED);
}

/** The address goes too, so that the next person does not start in this one's project. */
function leave() {
  signInAsKept();
  redirect("#/");
}

export function signOut() {
  localStorage.removeItem(TOKEN);
  localStorage.setItem(SIGN_OUT, Math.random());
  leave();
}

/** Sign in by the ticket in a link from `reverie ui`, or by the token that was kept. */
export async function resume(ticket) {
  if (!ticket) return signInAsKept();
  checked = null;
  account.set(null);
  try {
    const { token, project, branch } = await post("sign-in", { "Reverie-Ticket": ticket });
    if (route.value.address === "#/") redirect(link([], { project, branch }));
    await signIn(token, localStorage); // It ends with that process, and further tabs need it.
  } catch (error) {
    signInAsKept(error.message);
  }
}

function followOtherTabs() {
  if (keptToken() !== checked) signInAsKept();
}

addEventListener("storage", ({ key }) => (key === SIGN_OUT ? leave() : key === TOKEN && followOtherTabs()));
addEventListener("pageshow", ({ persisted }) => persisted && followOtherTabs()); // A cached page gets no events.

/** On a joined laptop, the projects in which the server's token counts, and not the owner's rights. */
export const sharedProjects = new Shared(new Set());

function rightsIn(project) {
  const { identity } = account.value;
  if (!identity.server) return identity;
  return sharedProjects.value.has(project) ? identity.server : { role: "owner", flags: identity.flags };
}

export const may = (flag, project) => Boolean(rightsIn(project).flags?.includes(flag));

export const reachesAll = (project) => !rightsIn(project).projects;

/** What an agent's token stores never counts as a person's word, unless a joined laptop says that it is its owner's. */
export function mayVouch(flag, project) {
  const speaksForOwner = Boolean(account.value.identity.server) && may("messages.add", project);
  return may(flag, project) && (speaksForOwner || ["owner", "admin"].includes(rightsIn(project).role));
}
