import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexOptions;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogByteSizeMergePolicy;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TopScoreDocCollectorManager;
import org.apache.lucene.search.similarities.BM25Similarity;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.QueryBuilder;

/**
 * Lucene's side of the benchmark. Its arguments are `build` or `search`, a folder, k1, b and a number of threads.
 *
 * <p>`build` indexes each line of its input. `search` reads requests: a line with `one` or `batch`, k and a count, and
 * then that many queries. It answers each with the seconds that the queries took and the last one's ids, between tabs.
 */
public class LuceneServer {
  private static final String FIELD = "text";
  private static final Analyzer ANALYZER = new EnglishAnalyzer();
  private static final BufferedReader INPUT =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[1]);
    var similarity = new BM25Similarity(Float.parseFloat(arguments[2]), Float.parseFloat(arguments[3]));
    var directory = new MMapDirectory(folder.resolve("index"));
    if (arguments[0].equals("build")) {
      build(directory, similarity);
      return;
    }
    var searcher = new IndexSearcher(DirectoryReader.open(directory));
    searcher.setSimilarity(similarity);
    searcher.setQueryCache(null);
    serve(searcher, Files.readAllLines(folder.resolve("ids.txt")), new ForkJoinPool(Integer.parseInt(arguments[4])));
  }

  private static void build(MMapDirectory directory, BM25Similarity similarity) throws IOException {
    var frequencies = new FieldType();
    frequencies.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    // This policy keeps the documents in order, so a doc id is a line of the ids' file.
    var config = new IndexWriterConfig(ANALYZER).setMergePolicy(new LogByteSizeMergePolicy());
    try (var writer = new IndexWriter(directory, config.setSimilarity(similarity).setRAMBufferSizeMB(1000))) {
      for (String text = INPUT.readLine(); text != null; text = INPUT.readLine()) {
        writer.addDocument(List.of(new Field(FIELD, text, frequencies)));
      }
      writer.forceMerge(1);
    }
  }

  private static void serve(IndexSearcher searcher, List<String> ids, ForkJoinPool pool) throws Exception {
    for (String request = INPUT.readLine(); request != null; request = INPUT.readLine()) {
      String[] words = request.split(" ");
      int k = Integer.parseInt(words[1]);
      var queries = new ArrayList<String>();
      while (queries.size() < Integer.parseInt(words[2])) {
        queries.add(INPUT.readLine());
      }
      List<String> found = List.of();
      long start = System.nanoTime();
      if (words[0].equals("batch")) {
        pool.submit(() -> queries.parallelStream().map(text -> search(searcher, text, k)).toList()).get();
      } else {
        for (String text : queries) {
          found = Arrays.stream(search(searcher, text, k)).map(hit -> ids.get(hit.doc)).toList();
        }
      }
      System.out.println((System.nanoTime() - start) / 1e9 + "\t" + String.join("\t", found));
    }
  }

  private static ScoreDoc[] search(IndexSearcher searcher, String text, int k) {
    Query query = new QueryBuilder(ANALYZER).createBooleanQuery(FIELD, text);
    try {
      // Counting no more than k matches lets Lucene prune from the start.
      return query == null ? new ScoreDoc[0] : searcher.search(query, new TopScoreDocCollectorManager(k, null, k)).scoreDocs;
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
