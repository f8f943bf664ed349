// Requests to the server, and its refusals in plain words.

const PLAIN = {
  already_superseded: "Someone has changed this statement meanwhile. Open its latest version, and change that.",
  supersedence_cycle: "That is an earlier version of this statement. Open it, and choose Bring back.",
  rate_limited: "That was too much at once. Try again in a moment.",
};
const LEADING_ID = /^[a-z]+_[\da-f_]{8,}\b/; // A person knows what they have just pressed, and not its id.
const LEADING_NAME = /^`\w+`(?= must )/; // Nor do they know what the server calls the field that they typed in.

function plainMessage(answer) {
  if (!answer?.message) return "The server could not answer. Try again in a moment.";
  if (answer.code === "permission_denied" && answer.reason === "permission_missing") {
    return "Your token does not allow this. An admin can give you one that does.";
  }
  if (answer.code === "invalid_argument") return answer.message.replace(LEADING_NAME, "That").replaceAll("`", "");
  if (answer.message.startsWith("There is no note ")) return "There is no such statement.";
  return PLAIN[answer.code] ?? answer.message.replace(LEADING_ID, "It");
}

export async function post(path, headers, body, signal) {
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw Object.assign(new Error(plainMessage(answer)), { code: answer?.code });
}

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

/** The token goes in a header, which no other site can make a browser send. A day means the browser's day. */
export function postOperation(token, operation, given, signal) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return post(`api/${operation}`, headers, { ...given, timezone: timeZone }, signal);
}
