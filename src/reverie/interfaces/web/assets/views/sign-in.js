import { signIn } from "../account.js";
import { Problem } from "../parts/basics.js";
import { Field } from "../parts/controls.js";
import { Logo } from "../parts/icons.js";
import { html } from "../ui.js";

export function SignIn({ problem }) {
  const onSubmit = (event) => {
    event.preventDefault();
    const { token, keep } = event.target.elements;
    signIn(token.value.trim(), keep.checked ? localStorage : sessionStorage);
  };
  return html`<main class="sign-in">
    <form class="panel" onSubmit=${onSubmit}>
      <h1 class="brand"><${Logo} />Sign in to Reverie</h1>
      ${problem && html`<${Problem} error=${{ message: problem }} />`}
      <${Field} label="Token">
        <input name="token" type="password" required autofocus autocomplete="current-password"
          pattern="\\s*[!-~]+\\s*" title="A token starts with rvr_ and has no spaces." />
      <//>
      <label class="inline"><input name="keep" type="checkbox" />Stay signed in on this device</label>
      <button class="primary">Sign in</button>
      <p class="muted small">
        An admin makes tokens with <code>reverie token create</code>. On your own
        machine, <code>reverie ui</code> signs you in.
      </p>
    </form>
  </main>`;
}
