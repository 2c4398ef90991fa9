from parcus.project import project_root
from parcus.site.build import build

if __name__ == "__main__":
    index, *_ = build(project_root(), project_root() / "reports" / "site")
    print(f"Open {index}")
