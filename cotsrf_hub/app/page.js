// Files and pasted replies travel inside the run's request, so the server stores no upload.

function pastedReplies(form) {
  return [...document.querySelectorAll(`#${form} .questions li`)]
    .map((item) => [item.querySelector("p").textContent, item.querySelector("textarea").value])
    .filter(([, reply]) => reply.trim());
}

// As JSON, what the form's open tab holds. Empty if that is the API tab.
async function suppliedReplies(form, largestFile) {
  const shown = (selector) => document.querySelector(`#${form} ${selector}`)?.offsetParent;
  if (shown(".pasting")) return JSON.stringify({ pasted: pastedReplies(form) });
  if (!shown("input[type=file]")) return "";
  const [file] = document.querySelector(`#${form} input[type=file]`).files;
  if (!file || file.size > largestFile) return JSON.stringify({ name: file?.name ?? "" });
  const reader = new FileReader();
  await new Promise((done) => {
    reader.onloadend = done;
    reader.readAsDataURL(file);
  });
  // A file that was saved again since it was chosen cannot be read: it must be chosen anew.
  if (reader.error) return "{}";
  return JSON.stringify({ name: file.name, content: reader.result.split(",")[1] ?? "" });
}

// On a phone the result lies below the form, out of sight.
function showResult(tab) {
  const result = document.querySelector(`#${tab} .result`);
  const { top } = result.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) result.scrollIntoView({ behavior: "smooth" });
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".questions .copy")) return;
  const item = target.closest("li");
  getSelection().selectAllChildren(item.querySelector("p")); // for where there is no clipboard
  await navigator.clipboard?.writeText(item.querySelector("p").textContent);
  item.querySelector("textarea").focus();
});
