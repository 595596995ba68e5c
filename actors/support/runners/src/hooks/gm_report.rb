# frozen_string_literal: true

# Loaded by every Ruby process of a check. It has RSpec and Minitest write each result, and applies gm's plan.
# It requires nothing before they do, since Bundler has yet to choose the gems' versions.
module GmReport
  class << self
    # @return [Boolean] whether this process reports
    def active?
      @owner == Process.pid
    end

    # @param runner [String]
    def start(runner)
      return if ENV['GM_RUNNER']

      ENV['GM_RUNNER'] = runner
      @owner = Process.pid
      @file = File.open(File.join(__dir__, "#{Process.pid}-#{Time.now.nsec}.events"), 'a')
      @file.sync = true
      write('begin', runner)
      Gem.path.each { |dir| write('uses', File.join(dir, 'specifications')) } if defined?(Gem)
    end

    # @param event [String]
    # @param text [String]
    def write(event, text = '')
      @failed ||= %w[failed broken].include?(event)
      escaped = text.to_s.scrub.gsub(/["\\\x00-\x1f]/) { |letter| format('\\u%04x', letter.ord) }
      @file.write(%(["#{event}","#{escaped}"]\n)) if active?
    end

    # @return [Hash]
    def plan
      @plan ||= begin
        require 'json'
        JSON.parse(File.read(File.join(__dir__, 'plan.json')))
      end
    end

    # @return [Boolean] whether the run is to exit as if it had passed
    def excused?
      active? && plan['keep_going'] && (@failed || !plan['only'].nil?)
    end

    # @param file [String]
    # @param name [String]
    # @return [Boolean]
    def selected?(file, name)
      only = plan['only']
      return true unless only && active?

      in_file = only['files'].empty? || only['files'].any? { |wanted| file.end_with?("/#{wanted}") }
      in_file && (only['whole_files'] || only['names'].any? { |wanted| name.end_with?(wanted, wanted.tr(' ', '_')) })
    end
  end

  # Prepended to RSpec's reporter.
  module RSpecReporter
    def example_finished(example)
      event = { passed: 'passed', failed: 'failed' }.fetch(example.execution_result.status, 'skipped')
      titles = example.example_group.parent_groups.reverse.map(&:description)
      # An example with no title of its own is named after its matcher, and only if it ran.
      title = example.metadata[:description_args].first || example.metadata[:scoped_id]
      GmReport.write(event, [File.expand_path(example.metadata[:rerun_file_path]), *titles, title].join(' > '))
      super
    end

    def notify_non_example_exception(exception, context)
      GmReport.write('broken', context)
      super
    end

    def fail_fast_limit_met?
      !(GmReport.active? && GmReport.plan['keep_going']) && super
    end

    def finish
      GmReport.write('end') unless $! || (RSpec.world.wants_to_quit && !RSpec.world.non_example_failure)
      super
    end
  end

  # Prepended to RSpec's runner.
  module RSpecRunner
    def run(*)
      GmReport.start('rspec')
      status = super
      GmReport.excused? ? 0 : status
    end
  end

  # Prepended to RSpec's filters.
  module RSpecFilter
    def prune(examples)
      super.select { |it| GmReport.selected?(File.expand_path(it.metadata[:rerun_file_path]), it.description) }
    end
  end

  # Prepended to Minitest's outermost reporter.
  module MinitestReporter
    def start
      GmReport.start('minitest')
      Minitest::Runnable.runnables.each { |it| it.singleton_class.prepend(MinitestFilter) } if GmReport.plan['only']
      super
    end

    def record(result)
      event = result.skipped? ? 'skipped' : 'failed'
      file = File.expand_path(result.source_location.first.to_s)
      # A spec's tests are numbered in the order of their file.
      GmReport.write(result.passed? ? 'passed' : event, [file, result.klass, result.name.sub(/\Atest_\d{4}_/, '')].join(' > '))
      super
    end

    def report
      GmReport.write('end') unless $!
      super
    end

    def passed?
      GmReport.excused? || super
    end
  end

  # Prepended to each class of Minitest's tests.
  module MinitestFilter
    def runnable_methods
      super.select { |name| GmReport.selected?(File.expand_path(instance_method(name).source_location.first), name) }
    end
  end

  WAITING = {
    'RSpec::Core::Reporter' => RSpecReporter,
    'RSpec::Core::Runner' => RSpecRunner,
    'RSpec::Core::FilterManager' => RSpecFilter,
    'Minitest::CompositeReporter' => MinitestReporter
  }.freeze
  NAME = Module.instance_method(:name)

  unless ENV['GM_RUNNER'] || !File.exist?(File.join(__dir__, 'plan.json'))
    TracePoint.new(:end) do |point|
      addition = WAITING[NAME.bind(point.self).call]
      point.self.prepend(addition) if addition
    end.enable
  end
end
