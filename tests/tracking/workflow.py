from ruamel.yaml import YAML

from tests.projects import REPOSITORY, run

WORKFLOW = REPOSITORY / ".github/workflows/retrain.yml"


def run_step(name, folder, check=True, **env):
    """Run a step of the workflow; unless `env` says otherwise, for a push to the default branch."""
    workflow = YAML(typ="safe").load(WORKFLOW)
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    [step] = [step for step in steps if step.get("name") == name]
    usual = workflow["env"] | dict.fromkeys(step["env"], "")
    usual |= {"GITHUB_EVENT_NAME": "push", "GITHUB_REPOSITORY": "team/models"}
    usual |= {"GITHUB_REF": "refs/heads/main", "DEFAULT_BRANCH": "main"}
    usual |= {"RUNNER_TEMP": str(folder.parent), "GITHUB_STEP_SUMMARY": f"{folder.parent}/summary"}
    return run(folder, "bash", "-eo", "pipefail", "-c", step["run"], env=usual | env, check=check)
