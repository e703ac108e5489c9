#include "base/file.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/html.hpp"
#include "tasks/task.hpp"
#include "train/protected_files.hpp"

namespace snugnet::cli {
namespace {

void add_forecast_options(Program& program, CLI::App& command, PlanRequest& request, const std::string& usual) {
  add_card_option(program, command);
  add_text(command, "--framework", "snugnet|darknet|darknet-pjreddie|darknet-hank",
           "Whose memory; darknet is AlexeyAB's (" + usual + ")",
           [&request](const std::string& text) { request.framework = lower_case(trim(text)); });
  command
      .add_option("--build", request.build,
                  "Darknet's: half (CUDNN_HALF), cudnn or plain (half; for pjreddie's, plain)")
      ->type_name("half|cudnn|plain");
  command.add_flag("--map", request.map, "With Darknet's -map; Snugnet always plans for validation");
  command.add_flag("--inference", request.inference, "For running the model on one image, not for training it");
}

class PlanCommand {
 public:
  explicit PlanCommand(Program& program) : program_(program) {}

  void add_options(CLI::App& command) {
    add_paths(
        command, "MODEL", request_.models,
        std::string(model_help) + "; several make a table. After DATA, or left out there, as `train` would take it");
    add_forecast_options(program_, command, request_.plan, "Snugnet beside Darknet");
    add_gpus_option(program_, command);
    command.add_flag("--explain", explain_, "Says why Snugnet keeps, recomputes or offloads each tensor");
    add_text(command, "--sweep", "KEY=A,B,C", "Prints a table over the values of a --set key, or of size",
             [this](const std::string& text) { add_sweep(text); })
        ->take_all();
    command.add_option("--format", format_, "Of the table")
        ->transform(CLI::IsMember({"text", "markdown", "csv"}, CLI::ignore_case))
        ->type_name("FORMAT");
    add_path(command, "--html", page_, "Also writes a page with charts");
  }

  void run() {
    std::vector<Path>& given = request_.models;
    if (given.size() > 1 && tasks::is_data_set(given[0]) && !tasks::is_data_set(given[1])) {
      program_.options.planned_data = given.front();
      given.erase(given.begin());
    }
    if (request_.models.size() > 1 || !request_.sweeps.empty() || !format_.empty()) return print_table();
    PlanRequest& request = request_.plan;
    request.model = request_.models.front();
    std::optional<Comparison> both;
    if (page_) both = write_page(*page_);
    if (request.framework.empty())
      return print_comparison(both ? std::move(*both) : compare(request, program_.options));
    if (request.framework != "snugnet") return print_verdict(plan_darknet(request, program_.options));
    if (!request.build.empty()) program_.options.warn("--build is Darknet's, and has no effect on Snugnet");
    PlanResult ours = (request.inference ? plan_inference : plan)(request.model, program_.options);
    if (!explain_) ours.tensors.clear();
    print_verdict(ours);
  }

 private:
  void add_sweep(const std::string& text) {
    const auto [key, list] = parse_assignment(text, "--sweep takes KEY=A,B,C", "--sweep size=416,512,608");
    const std::vector<std::string_view> values = split(list, ",");
    request_.sweeps.emplace_back(trim(key), std::vector<std::string>(values.begin(), values.end()));
  }

  template <class Result>
  void print_verdict(const Result& result) {
    program_.print_result(result);
    program_.exit_code = result.fits ? done : does_not_fit;
  }

  /// The exit code is Snugnet's verdict, so that `plan && train` means what it says.
  void print_comparison(Comparison both) {
    for (auto* ours : {&both.snugnet, &both.snugnet_on_gpu}) {
      if (*ours && !explain_) (*ours)->tensors.clear();
    }
    program_.print_result(both);
    program_.exit_code = !both.snugnet ? bad_input : both.snugnet->fits ? done : does_not_fit;
    if (both.snugnet) return;
    program_.console.say("error: " + both.snugnet_refusal);
    program_.console.say("  For Darknet's forecast alone, use --framework darknet.");
  }

  void print_table() const {
    if (page_ || explain_)
      throw InputError("--html and --explain are for one plan, not for a table", "Leave out one of them.");
    if (program_.json && !format_.empty())
      throw InputError("--json and --format each name a format", "Leave out one of them.");
    const SweepResult table = sweep(request_, program_.options);
    if (format_ == "markdown") return program_.print(as_markdown(table));
    if (format_ == "csv") return program_.print(as_csv(table));
    program_.print_result(table);
  }

  Comparison write_page(const Path& page) const {
    ProtectedFiles({request_.plan.model, program_.options.planned_data}).check(page, "--html");
    Options options = program_.options;
    if (!request_.plan.framework.empty()) options.warn = [](const std::string&) {};  // the plan itself gives them
    Profile figures = profile(request_.plan, options);
    write_file(page, as_html(figures));
    program_.console.say("wrote " + page.string());
    return std::move(figures.comparison);
  }

  Program& program_;
  SweepRequest request_;
  bool explain_ = false;
  std::string format_;
  std::optional<Path> page_;
};

void add_fit(Program& program) {
  const auto request = std::make_shared<FitRequest>();
  CLI::App& command =
      program.add_command(program.app, "fit", "Finds the best settings for a card",
                          [&program, request] { program.print_result(fit(*request, program.options)); });
  add_path(command, "MODEL", request->plan.model, std::string(model_help) + ". Or DATA, as for `plan`")->required();
  add_forecast_options(program, command, request->plan, "snugnet");
  command
      .add_option("--vary", request->vary,
                  "Finds the fewest subdivisions, or the largest size or mini-batch (subdivisions)")
      ->type_name("subdivisions|size|mini-batch");
  add_text(command, "--max-slowdown", "FACTOR", "The most time that Snugnet may take, against its full speed (1.3)",
           [request](const std::string& text) {
             const auto factor = parse_real(text);
             if (!factor) throw InputError("--max-slowdown takes a factor such as 1.3, not '" + text + "'");
             request->max_slowdown = *factor;
           });
  add_path(command, "--write", request->write, "Writes a copy of MODEL with only these values, and any --set, changed");
}

}  // namespace

void add_card_option(Program& program, CLI::App& command) {
  add_text(command, "--card", "NAME", "For a card that need not be here; `snugnet cards` lists them",
           [&program](const std::string& text) { program.options.card = text; });
}

void add_planning_commands(Program& program) {
  const auto planner = std::make_shared<PlanCommand>(program);
  planner->add_options(program.add_command(program.app, "plan",
                                           "Says how much memory Snugnet and Darknet need, and whether they fit",
                                           [planner] { planner->run(); }));
  add_fit(program);
  add_card_option(program,
                  program.add_command(program.app, "models", "Lists the built-in models, with their memory and speed",
                                      [&program] { program.print_result(models(program.options)); }));
  program.app.add_subcommand("cards", "Lists the cards that --card knows")
      ->callback([&program] { program.print_result(cards()); })
      ->add_flag("--json")
      ->description("Prints the list as one JSON object");
}

}  // namespace snugnet::cli
